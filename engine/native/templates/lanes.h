// Several neurons' values in one register. Compilers give up vectorising a loop by themselves once
// it has a few conditions, so loops over neurons name their vectors.

#include <stdint.h>

#define INLINE static inline __attribute__((always_inline))
#define ANY_REAL template <class Real> INLINE
// For loops that gain nothing from vectors, which take long to compile.
#define NO_VECTORS asm volatile("");
typedef int64_t Int;

#if defined(__AVX512F__)
constexpr Int LANES = 8;
#elif defined(__AVX__)
constexpr Int LANES = 4;
#else
constexpr Int LANES = 2;
#endif

template <class Value> struct VectorOf {
    typedef Value type __attribute__((vector_size(LANES * sizeof(Value))));
};
typedef VectorOf<double>::type Lanes;
typedef VectorOf<uint64_t>::type LaneBits;

template <class Value> constexpr bool IS_LANES = false;
template <> constexpr bool IS_LANES<Lanes> = true;
template <class Value> constexpr bool IS_DOUBLE = false;
template <> constexpr bool IS_DOUBLE<double> = true;

// The same value in every lane. Subtracting zero keeps the sign of -0.0.
template <class Real, class Value> INLINE Real spread(Value x) { return x - Real{}; }

template <class Condition> INLINE auto truth(Condition condition) { return condition ? 1.0 : 0.0; }

template <class Flag, class A, class B> INLINE auto where(Flag flag, A a, B b) {
    typedef decltype(flag + a + b) Real;
    return spread<Real>(flag) != 0 ? spread<Real>(a) : spread<Real>(b);
}

INLINE double lane(double x, Int) { return x; }
INLINE double lane(Lanes x, Int k) { return x[k]; }

template <class Function, class... Reals> INLINE auto lanewise(const Function& function, Reals... x) {
    if constexpr ((IS_LANES<Reals> || ...)) {
        Lanes result;
        for (Int k = 0; k < LANES; k++) result[k] = function(lane(x, k)...);
        return result;
    } else return function(x...);
}

// A bit for each lane.
INLINE uint64_t nonzero(double x) { return x != 0; }
INLINE uint64_t nonzero(Lanes x) {
#if defined(__AVX512F__)
    return __builtin_ia32_cmppd512_mask(x, Lanes{}, 4, -1, 4);
#elif defined(__AVX__)
    return __builtin_ia32_movmskpd256((Lanes)(x != 0));
#else
    return (x[0] != 0) | (x[1] != 0) << 1;
#endif
}

// For each pattern of bits, the bytes of as many booleans.
struct Booleans {
    uint64_t of[1 << LANES];
    constexpr Booleans() : of() {
        for (int bits = 0; bits < 1 << LANES; bits++)
            for (int k = 0; k < LANES; k++) of[bits] |= uint64_t(bits >> k & 1) << 8 * k;
    }
};
constexpr Booleans BOOLEANS;

template <class Values> INLINE Lanes widened(Values x) { return __builtin_convertvector(x, Lanes); }
#if defined(__AVX512F__) && !defined(__clang__)
// GCC would convert each half by itself.
INLINE Lanes widened(VectorOf<float>::type x) { return __builtin_ia32_cvtps2pd512_mask(x, Lanes{}, -1, 4); }
INLINE Lanes widened(VectorOf<int32_t>::type x) { return __builtin_ia32_cvtdq2pd512_mask(x, Lanes{}, -1); }
#endif

template <class Value> INLINE Lanes load(const Value* from) {
    typename VectorOf<Value>::type values;
    __builtin_memcpy(&values, from, sizeof values);
    return widened(values);
}

INLINE Lanes load(const bool* from) {
    uint64_t bytes = 0;
    __builtin_memcpy(&bytes, from, LANES);
    LaneBits own;
    for (Int k = 0; k < LANES; k++) own[k] = BOOLEANS.of[1 << k];
    return truth((own & bytes) != 0);
}

template <class Value> INLINE void store(Value* to, Lanes x) {
    const auto values = __builtin_convertvector(x, typename VectorOf<Value>::type);
    __builtin_memcpy(to, &values, sizeof values);
}

INLINE void store(bool* to, Lanes x) {
#if defined(__AVX512BW__) && defined(__AVX512VL__)
    const auto bytes = __builtin_ia32_cvtmask2b128(nonzero(x)) & 1;
    __builtin_memcpy(to, &bytes, LANES);
#else
    __builtin_memcpy(to, &BOOLEANS.of[nonzero(x)], LANES);
#endif
}

// The first `count` lanes, for the last few neurons of a group.
template <class Value> INLINE Lanes load(const Value* from, Int count) {
    if (count == LANES) return load(from);
#if defined(__AVX512F__)
    if constexpr (IS_DOUBLE<Value>) return __builtin_ia32_loadupd512_mask(from, Lanes{}, (1 << count) - 1);
#endif
    Lanes x{};
    for (Int k = 0; k < count; k++) { x[k] = from[k]; NO_VECTORS }
    return x;
}

template <class Value> INLINE void store(Value* to, Lanes x, Int count) {
    if (count == LANES) return store(to, x);
    for (Int k = 0; k < count; k++) { to[k] = x[k]; NO_VECTORS }
}
