// What every model shares: random numbers, connectivity and the loop over trials.

#include <stdlib.h>
#include <time.h>

#if defined(__x86_64__)
#define CONTROL_REGISTER __builtin_ia32_stmxcsr()
#define SET_CONTROL_REGISTER(value) __builtin_ia32_ldmxcsr(value)
#else
#define CONTROL_REGISTER 0
#define SET_CONTROL_REGISTER(value) (void)(value)
#endif
constexpr unsigned FLUSH_SUBNORMALS = 0x8040;

{% include "team.h" %}

static double seconds_now() {
    timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

// Adds the time for which it lives to a total.
struct Stopwatch {
    double& total;
    const double started = seconds_now();
    ~Stopwatch() { total += seconds_now() - started; }
};

struct Now {
    Int trial, step;
    double t;
    Team* team;
    Int settled;
    // Nothing is skipped in the first step of a trial, or of any clock in a run.
    // That brings weights into their bounds
    // and exposes a parameter that makes a term NaN.
    bool first() const { return step < settled; }
};

// SplitMix64, started afresh from the key, the trial and the step. It has no state to save,
// and leaving out a draw does not move any other.
struct Random {
    uint64_t state;
    Random(uint64_t key, Now now) : state(mix(mix(key + now.trial) + now.step)) {}
    static uint64_t mix(uint64_t z) {
        z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
        z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
        return z ^ (z >> 31);
    }
    double next() { return Int(mix(state += 0x9e3779b97f4a7c15) >> 11) * 0x1p-53; }
    void uniform(double* out, Int n) {
        Random own = *this;  // A copy stays in registers, so that the loop vectorises.
        for (Int k = 0; k < n; k++) out[k] = own.next();
        *this = own;
    }
    void normal(double* out, Int n) {
        const Int pairs = n >= MANY_NORMALS ? n / 2 : 0;
        if (pairs) box_muller(out, out + pairs, pairs);
        polar(out + 2 * pairs, n - 2 * pairs);
    }
    // It vectorises, which pays for many numbers.
    static constexpr Int MANY_NORMALS = 256;
    __attribute__((noinline)) void box_muller(double* __restrict x, double* __restrict y, Int pairs) {
        uniform(x, pairs);
        uniform(y, pairs);
        for (Int k = 0; k < pairs; k++) {
            const double radius = __builtin_sqrt(-2 * maths::log_of_normal(1 - x[k]));
            const double turn = 4 * y[k], quarters = maths::nearest_integer(turn);
            const double rest = (turn - quarters) * maths::HALF_PI;
            x[k] = radius * maths::sin_of(quarters + 1, rest);
            y[k] = radius * maths::sin_of(quarters, rest);
        }
    }
    // Marsaglia's method.
    void polar(double* out, Int n) {
        for (Int k = 0; k < n;) {
            const double u = 2 * next() - 1, v = 2 * next() - 1, s = u * u + v * v;
            if (s >= 1 || s == 0) continue;
            const double scale = __builtin_sqrt(-2 * __builtin_log(s) / s);
            out[k++] = u * scale;
            if (k < n) out[k++] = v * scale;
        }
    }
    double next_normal() {
        double value;
        polar(&value, 1);
        return value;
    }
    double next_poisson(double mean) {
        if (mean >= 10) return large_poisson(mean);
        double count = 0;
        for (double left = next() * __builtin_exp(mean); left > 1; left *= next()) count++;
        return count;
    }
    // Transformed rejection, after Hörmann (1993), Insurance: Mathematics and Economics 12: 39.
    double large_poisson(double mean) {
        const double b = 0.931 + 2.53 * __builtin_sqrt(mean), a = -0.059 + 0.02483 * b;
        for (;;) {
            const double u = next() - 0.5, v = next(), edge = 0.5 - __builtin_fabs(u);
            const double count = __builtin_floor((2 * a / edge + b) * u + mean + 0.43);
            if (edge >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2)) return count;
            if (count < 0 || (edge < 0.013 && v > edge)) continue;
            const double hat = (1.1239 + 1.1328 / (b - 3.4)) / (a / (edge * edge) + b);
            const double wanted = count * __builtin_log(mean) - mean - __builtin_lgamma(count + 1);
            if (!(__builtin_log(v * hat) > wanted)) return count;
        }
    }
};

// An index that the model computed. One that is out of range is noted, and fails the run.
INLINE Int within(double index, Int size, Int* strayed) {
    const bool fits = (index >= 0) & (index < size);
    *strayed |= !fits;
    return fits ? Int(index) : 0;
}

enum Layout : Int { ALL_TO_ALL, BY_SOURCE, UNORDERED };

struct Connectivity {
    Layout layout;
    Int sources, targets;
    const int32_t *source, *target;
    const Int* row_start;
    Int source_of(Int synapse) const { return layout == ALL_TO_ALL ? synapse / targets : source[synapse]; }
    Int target_of(Int synapse) const { return layout == ALL_TO_ALL ? synapse % targets : target[synapse]; }
};

// So few units are not worth a list of the active ones, nor a call to clear them.
constexpr Int FEW = 8;

template <class Value> INLINE void clear(Value* __restrict values, Int n) {
    if (n > FEW) __builtin_memset(values, 0, n * sizeof(Value));
    else for (Int k = 0; k < n; k++) { values[k] = 0; asm volatile(""); }
}

// Keeps the list of the nonzero values: their number, then their indices. It seldom changes,
// and comparing with the flags of the last step vectorises, which making the list does not.
template <class Value> static __attribute__((noinline)) void list_active(
    const Value* __restrict value, Int n, Int* __restrict flags, int32_t* __restrict list, Now now
) {
    const Int all = now.first() || n <= FEW;
    Int changed = 0;
    for (Int k = 0; k < n; k++) changed |= flags[k] ^ (value[k] != 0 ? 1 : all);
    if (!changed) return;
    int32_t count = 0;
    for (Int k = 0; k < n; k++) {
        list[1 + count] = k;
        count += flags[k] = value[k] != 0 ? 1 : all;
    }
    list[0] = count;
}

// A table, because compilers do not vectorise a shift by the loop's counter.
struct Bits {
    uint64_t of[64];
    constexpr Bits() : of() { for (int k = 0; k < 64; k++) of[k] = uint64_t(1) << k; }
};
alignas(64) constexpr Bits BITS;

// The spikes of the last `depth` steps, in a ring of lists like those of active sources.
struct Spikes {
    Int neurons, depth;
    int32_t* ring;  // The place of the newest list, and then the lists.

    int32_t* steps_ago(Int delay) const {
        const Int place = ring[0] - delay;
        return ring + 1 + (place < 0 ? place + depth : place) * (neurons + 1);
    }
    // `test` lists those that fire in a range of the neurons, and says how many they are.
    template <class Test> void detect(Team& team, Int parts, const Test& test) const {
        ring[0] = ring[0] + 1 < depth ? ring[0] + 1 : 0;
        int32_t* list = steps_ago(0);
        Int counts[MOST_THREADS];
        team.run(parts, [&](Int part) {
            const Range range = part_of(neurons, part, parts);
            counts[part] = test(part, range, list + 1 + range.begin);
        });
        list[0] = counts[0];
        for (Int part = 1; part < parts; list[0] += counts[part++])
            __builtin_memmove(list + 1 + list[0], list + 1 + part_of(neurons, part, parts).begin,
                counts[part] * sizeof *list);
    }
};

// The synapses that a neuron's spike reaches: for each thread's part of the targets, and for each
// delay that occurs, the longest first. `synapse` is null if they are in that order already.
struct Fanout {
    Int parts, delay_count;
    const Int *delay, *start, *synapse;
    const int32_t* partner;
    Int partners_differ;  // Within each row.
    void list(Int* synapses, Int first) const {
        if (synapse) for (Int k = 0; k < LANES; k++) synapses[k] = synapse[first + k];
        else for (Int k = 0; k < LANES; k++) synapses[k] = first + k;
    }
};

// Spikes that were on their way when the last run ended: their steps, and then their synapses.
struct Backlog {
    Int count;
    const Int* events;
    Int next, tick;
    bool is_due() const { return next < count && events[next] <= tick; }
    Int synapse() const { return events[count + next]; }
};
constexpr Int BACKLOG = -1;  // In the place of a thread's part.

template <class Value> INLINE Int first_at_least(const Value* sorted, Int n, Int wanted) {
    Int low = 0;
    for (Int high = n, middle; middle = (low + high) / 2, low < high;)
        sorted[middle] < wanted ? low = middle + 1 : high = middle;
    return low;
}

// The Python that started a run.
struct Host {
    Int wants_to_return;
    void (*python)(Int operation, Int step);
    Int callers_mode;
    void call_python(Int operation, Int step) const {
        SET_CONTROL_REGISTER(callers_mode);
        python(operation, step);
        SET_CONTROL_REGISTER(callers_mode | FLUSH_SUBNORMALS);
    }
};

// How much of a monitor's buffers is filled.
struct Log {
    Int rows, capacity;
    void add(Int added, Int most_in_a_step, Host* host) {
        rows += added;
        if (rows + most_in_a_step > capacity) host->wants_to_return = true;
    }
};

constexpr Int SPIKES_AHEAD = 8;
constexpr Int SYNAPSES_AHEAD = 64;  // `Fanout::synapse` has as many spare entries at its end.

// The start of a row, after which the processor sees the pattern by itself.
template <class Value> INLINE void prefetch(const Value* row, Range range) {
    __builtin_prefetch(row + range.begin);
    __builtin_prefetch(row + range.begin + 64 / sizeof(Value));
}

// Rows of a table, and the live array that each row is copied to or from.
struct Table { char *live, *rows; Int row_bytes; };

struct Tables {
    const Table* table;
    Int count;
    void read(Int row) const {
        for (const Table* t = table; t < table + count; t++)
            __builtin_memcpy(t->live, t->rows + row * t->row_bytes, t->row_bytes);
    }
    void write(Int row) const {
        for (const Table* t = table; t < table + count; t++)
            __builtin_memcpy(t->rows + row * t->row_bytes, t->live, t->row_bytes);
    }
};

// A variable, by its place in the subject's values.
struct Span { Int offset, size, item_bytes; };

template <class Value> static bool all_finite(const char* data, const Span& span) {
    const Value* values = (const Value*)(data + span.offset);
    Int bad = 0;
    for (Int k = 0; k < span.size; k++) bad += values[k] - values[k] != 0;
    return !bad;
}

static bool all_nonzero(const char* data, const Span* span) {
    if (!span) return false;
    for (Int k = 0; k < span->size; k++) {
        const char* value = data + span->offset + k * span->item_bytes;
        // Without the sign, which -0.0 has too.
        char any = value[span->item_bytes - 1] & 0x7f;
        for (Int b = 0; b + 1 < span->item_bytes; b++) any |= value[b];
        if (!any) return false;
    }
    return true;
}

// The recorded spikes of one group, as rows of trial, step and cell. Mirrored in calling.py.
struct SpikeLog {
    const Spikes* source;
    const bool* chosen;
    Int period, most, count, capacity;
    Int* rows;
    // False when the log is full.
    bool add(Int trial, Int step) {
        const int32_t* fired = source->steps_ago(0);
        if (step % period || !fired[0]) return true;
        if (count + fired[0] > capacity) {
            capacity = 2 * (count + fired[0]);
            Int* grown = (Int*)realloc(rows, capacity * 3 * sizeof *rows);
            if (!grown) return most = 0;
            rows = grown;
        }
        for (Int spike = 1; spike <= fired[0]; spike++) {
            Int* row = rows + 3 * count;
            row[0] = trial, row[1] = step, row[2] = fired[spike];
            count += chosen[fired[spike]];
            NO_VECTORS
        }
        return count < most;
    }
};

extern "C" void triloop_free(void* rows) { free(rows); }

// Mirrored in calling.py.
struct Call {
    void** slot;
    const char* values;
    Int first_trial, trials, steps, stride, longest_period, threads;
    double dt;
    const Table* tables;
    Int vary, drive, each_trial, each_step;  // How many of the tables are of each kind.
    const Span* checked;
    Int checked_count;
    const Span *until, *trial_ends;
    SpikeLog* spike_logs;
    Int spike_log_count;
    Int* steps_taken;
    volatile Int cancelled, steps_done;
    Int trials_done, diverged;
    double seconds;
};

static void before_trial(void** slot, Now now);
static void step(void** slot, Now now);
static void after_trial(void** slot, Now now);

static void run_trials(Call& call) {
    Team team(call.threads);
    const Tables vary{call.tables, call.vary}, drive{vary.table + vary.count, call.drive};
    const Tables each_trial{drive.table + drive.count, call.each_trial};
    const Tables each_step{each_trial.table + each_trial.count, call.each_step};
    for (Int trial = 0; trial < call.trials; trial++) {
        Int sample = trial * (call.steps / call.stride);
        Now now{call.first_trial + trial, 0, 0, &team, 1};
        vary.read(trial);
        before_trial(call.slot, now);
        for (Int to_sample = call.stride; now.step < call.steps;) {
            if (call.cancelled) return;
            drive.read(now.step);
            step(call.slot, now);
            for (Int k = 0; k < call.spike_log_count; k++)
                if (!call.spike_logs[k].add(trial, now.step)) return;
            now.t = ++now.step * call.dt;
            call.steps_done = trial * call.steps + now.step;
            if (--to_sample == 0) {
                each_step.write(sample++);
                to_sample = call.stride;
            }
            if (all_nonzero(call.values, call.trial_ends) && now.step % call.longest_period == 0) break;
        }
        call.steps_taken[trial] = now.step;
        after_trial(call.slot, now);
        call.trials_done = trial + 1;
        for (Int k = 0; k < call.checked_count; k++) {
            const Span& span = call.checked[k];
            const bool finite = span.item_bytes == 8
                ? all_finite<double>(call.values, span) : all_finite<float>(call.values, span);
            if (!finite) {
                call.diverged = k;
                return;
            }
        }
        each_trial.write(trial);
        if (all_nonzero(call.values, call.until)) return;
    }
}

// Steps with no trials, for a Brian2 script. Mirrored in device/running.py.
struct Stretch {
    void** slot;
    Host* host;
    Int step, end, settled, threads;
    const Int* periods;  // Of the clocks, the shortest first.
    Int clocks;
    double dt, most_seconds;
};

// It returns early when a log is full, when Python asks it to, or when its time is up.
extern "C" void triloop_advance(Stretch* stretch) {
    Stretch own = *stretch;
    own.host->wants_to_return = false;
    own.host->callers_mode = CONTROL_REGISTER;
    SET_CONTROL_REGISTER(own.host->callers_mode | FLUSH_SUBNORMALS);
    Team team(own.threads);
    const double deadline = seconds_now() + own.most_seconds;
    for (Int done = 1; own.step < own.end && !own.host->wants_to_return; done++) {
        step(own.slot, Now{0, own.step, own.step * own.dt, &team, own.settled});
        Int ahead = own.periods[0];
        for (Int k = 0; ahead > 1 && k < own.clocks; k++) {
            const Int to_tick = own.periods[k] - own.step % own.periods[k];
            if (to_tick < ahead) ahead = to_tick;
        }
        own.step += ahead;
        if (done % 32 == 0 && seconds_now() > deadline) break;
    }
    stretch->step = own.step;
    SET_CONTROL_REGISTER(own.host->callers_mode);
}

extern "C" void triloop_run(Call* call) {
    const unsigned callers_mode = CONTROL_REGISTER;
    SET_CONTROL_REGISTER(callers_mode | FLUSH_SUBNORMALS);
    const double started = seconds_now();
    run_trials(*call);
    call->seconds = seconds_now() - started;
    call->steps_done = call->trials * call->steps;
    SET_CONTROL_REGISTER(callers_mode);
}
