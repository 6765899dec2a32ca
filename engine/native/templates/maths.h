// Functions without branches or library calls, so that loops which use them vectorise.
// Unlike those of -ffast-math, they keep NaN and infinity.

{% include "lanes.h" %}

namespace maths {

template <class X, class Low> INLINE auto at_least(X x, Low low) { return low > x ? low : x; }
template <class X, class High> INLINE auto at_most(X x, High high) { return high < x ? high : x; }
template <class X, class Low, class High> INLINE auto clip(X x, Low low, High high) {
    return at_most(at_least(x, low), high);
}
ANY_REAL Real sign(Real x) { return truth(x > 0) - truth(x < 0); }
ANY_REAL Real trunc(Real x) { return lanewise([](double x) { return __builtin_trunc(x); }, x); }
template <class T, class Dt> INLINE auto timestep(T t, Dt dt) { return trunc(t * (1 / dt) + 1e-3); }

INLINE double modulo(double x, double y) {
    const double rest = __builtin_fmod(x, y);
    return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

template <int N, class Real> INLINE Real power(Real x) {
    if constexpr (N == 1) return x;
    else return x * power<N - 1>(x);
}

// Adding this leaves the nearest integer in the low bits of a double.
constexpr double ROUNDER = 0x1.8p52;

ANY_REAL Real nearest_integer(Real x) { return (x + ROUNDER) - ROUNDER; }

template <class To, class From> INLINE To same_bits(From from) {
    To to;
    __builtin_memcpy(&to, &from, sizeof to);
    return to;
}
INLINE uint64_t bits_of(double x) { return same_bits<uint64_t>(x); }
INLINE double with_bits(uint64_t bits) { return same_bits<double>(bits); }
INLINE LaneBits bits_of(Lanes x) { return (LaneBits)x; }
INLINE Lanes with_bits(LaneBits bits) { return (Lanes)bits; }

INLINE double only_if(bool flag, double x) { return with_bits(bits_of(x) & -uint64_t(flag)); }

ANY_REAL Real two_to_the(Real integer) { return with_bits(bits_of(integer + (ROUNDER + 1023)) << 52); }

// exp(x) = 2^exponent (1 + fraction)
template <class Real> struct Exponential { Real exponent, fraction; };

ANY_REAL Exponential<Real> split_exp(Real x) {
    const Real k = nearest_integer(x * 0x1.71547652b82fep0);
    // ln 2 in two parts, of which the first times k is exact.
    const Real r = (x - k * 0x1.62e42feep-1) - k * 0x1.a39ef35793c76p-33;
    // Taylor's series to r^13, grouped so that its terms do not wait for each other.
    const Real r2 = r * r, r4 = r2 * r2;
    const Real low = (1.0 / 2 + r * (1.0 / 6)) + r2 * (1.0 / 24 + r * (1.0 / 120));
    const Real middle = (1.0 / 720 + r * (1.0 / 5040)) + r2 * (1.0 / 40320 + r * (1.0 / 362880));
    const Real high = (1.0 / 3628800 + r * (1.0 / 39916800))
        + r2 * (1.0 / 479001600 + r * (1.0 / 6227020800));
    return {k, r + r2 * (low + r4 * (middle + r4 * high))};
}

ANY_REAL Real joined(Exponential<Real> e) {
#if defined(__AVX512F__)
    if constexpr (IS_LANES<Real>)
        return __builtin_ia32_scalefpd512_mask(1 + e.fraction, e.exponent, Lanes{}, -1, 4);
#endif
    // Two factors, because 2^exponent alone may be out of range when the result is not.
    const Real half = nearest_integer(0.5 * e.exponent);
    return (1 + e.fraction) * two_to_the(half) * two_to_the(e.exponent - half);
}

ANY_REAL Real less_one(Exponential<Real> e) {
    const Real scale = two_to_the(e.exponent);
    return (scale - 1) + scale * e.fraction;
}

ANY_REAL Real exp(Real x) { return joined(split_exp(clip(x, -750.0, 710.0))); }

ANY_REAL Real expm1(Real x) {
    const Exponential<Real> e = split_exp(clip(x, -40.0, 710.0));
    return x > 40 ? joined(e) : less_one(e);
}

ANY_REAL Real exprel(Real x) { return x == 0 ? 1.0 : x > 717 ? __builtin_inf() : expm1(x) / x; }

ANY_REAL Real tanh(Real x) {
    const Real e = less_one(split_exp(clip(2 * x, -40.0, 40.0)));
    return e / (e + 2);
}

// For a finite x of at least the smallest normal number.
ANY_REAL Real log_of_normal(Real x) {
    // x = 2^k m, with m from the root of 1/2 to the root of 2.
    const auto shifted = bits_of(x) + (bits_of(1.0) - bits_of(0x1.6a09e667f3bcdp-1));
    const Real k = with_bits((shifted >> 52) | bits_of(0x1p52)) - (0x1p52 + 1023);
    const Real m = with_bits(bits_of(x) - (shifted & (uint64_t(0xfff) << 52)) + bits_of(1.0));
    // log m = 2 atanh(s), as a series in s.
    const Real s = (m - 1) / (m + 1), z = s * s, z2 = z * z, z4 = z2 * z2;
    const Real low = (1.0 / 3 + z * (1.0 / 5)) + z2 * (1.0 / 7 + z * (1.0 / 9));
    const Real high = (1.0 / 11 + z * (1.0 / 13)) + z2 * (1.0 / 15 + z * (1.0 / 17)) + z4 * (1.0 / 19);
    return k * 0x1.62e42feep-1 + (2 * s + (2 * s * z * (low + z4 * high) + k * 0x1.a39ef35793c76p-33));
}

ANY_REAL Real log(Real x) {
    const Real special = x == 0 ? -__builtin_inf() : x == __builtin_inf() ? x : __builtin_nan("");
    return (x >= 0x1p-1022) & (x < __builtin_inf()) ? log_of_normal(x) : special;
}

template <class X, class Y> INLINE auto pow(X base, Y exponent) {
    typedef decltype(base + exponent) Real;
    const Real x = spread<Real>(base), y = spread<Real>(exponent);
    const Real size = exp(y * log(x < 0 ? -x : x)), half = 0.5 * y;
    const Real sign = trunc(y) != y ? __builtin_nan("") : trunc(half) != half ? -1.0 : 1.0;
    return (y == 0) | (x == 1) ? 1.0 : x < 0 ? sign * size : size;
}

constexpr double HALF_PI = 0x1.921fb54442d18p0;

// The sine of a whole number of quarter turns, and a rest of up to an eighth of a turn.
ANY_REAL Real sin_of(Real quarters, Real r) {
    const Real z = r * r, z2 = z * z, z4 = z2 * z2;
    const Real sine = r + r * z * (((-1.0 / 6 + z * (1.0 / 120)) + z2 * (-1.0 / 5040 + z * (1.0 / 362880)))
        + z4 * ((-1.0 / 39916800 + z * (1.0 / 6227020800)) + z2 * (-1.0 / 1307674368000)));
    const Real cosine = 1 + z * (((-1.0 / 2 + z * (1.0 / 24)) + z2 * (-1.0 / 720 + z * (1.0 / 40320)))
        + z4 * ((-1.0 / 3628800 + z * (1.0 / 479001600)) + z2 * (-1.0 / 87178291200 + z * (1.0 / 20922789888000))));
    const auto quadrant = bits_of(quarters + ROUNDER);
    return with_bits(bits_of((quadrant & 1) != 0 ? cosine : sine) ^ ((quadrant & 2) << 62));
}

ANY_REAL Real shifted_sin(Real x, double more_quarters) {
    const Real k = nearest_integer(x * (1 / HALF_PI));
    // A quarter turn in two parts. The fused product is exact, so the rest keeps its digits.
    const auto less_turns = [](double x, double k) { return __builtin_fma(-k, HALF_PI, x); };
    const Real rest = lanewise(less_turns, x, k) - k * 0x1.1a62633145c07p-54;
    return sin_of(k + more_quarters, rest);
}

ANY_REAL Real sin(Real x) { return shifted_sin(x, 0); }
ANY_REAL Real cos(Real x) { return shifted_sin(x, 1); }

INLINE double row_at(double t, double part, double parts, double rows) {
    return clip(__builtin_trunc((t / part + 0.5) / parts), 0.0, rows - 1);
}

INLINE double look_up(const double* table, double row, double column, double columns) {
    const bool fits = (row >= 0) & (column >= 0) & (column < columns);
    const double value = table[fits ? Int(row * columns + column) : 0];
    return fits ? value : __builtin_nan("");
}

// How many of the rising values `x` has reached. They come in eights, and the last is infinite.
ANY_REAL Real rank(const double* rising, Real x) {
    Real count{};
    do for (int k = 0; k < 8; k++) count += truth(x >= *rising++);
    while (nonzero(truth(x >= rising[-1])));
    return count;
}

}  // namespace maths

namespace exact {

INLINE long double modulo(long double x, long double y) {
    const long double rest = __builtin_fmodl(x, y);
    return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

INLINE long double quotient(long double x, long double y) {
    return __builtin_roundl((x - modulo(x, y)) / y);
}

}  // namespace exact
