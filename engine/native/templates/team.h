// Threads that share the loops of one large subject. Each always takes the same units, which so
// stay in its cache, and no sum changes its order: the result is that of one thread.

#include <pthread.h>
#include <sched.h>

// Mirrored in sharing.py.
constexpr Int UNITS_WORTH_A_THREAD = 16384, MOST_THREADS = 64;

struct Range { Int begin, end; };

INLINE Range part_of(Int size, Int part, Int parts) {
    if (parts == 1) return {0, size};
    return {size * part / parts & ~63, part + 1 == parts ? size : size * (part + 1) / parts & ~63};
}

class Team {
    struct Member { Team* team; Int part; pthread_t thread; };
    Member members[MOST_THREADS];
    Int size = 1, parts = 0;
    void (*task)(const void*, Int) = nullptr;
    const void* context = nullptr;
    alignas(64) Int started = 0;
    alignas(64) Int finished = 0;

    // A step is too short to sleep through, but other work may need the core.
    static void wait_until(const Int& counter, Int value) {
        for (Int spins = 0; __atomic_load_n(&counter, __ATOMIC_ACQUIRE) < value; spins++)
            if (spins > 20000) sched_yield();
    }
    static void* serve(void* argument) {
        const Member& me = *(Member*)argument;
        Team& team = *me.team;
        SET_CONTROL_REGISTER(CONTROL_REGISTER | FLUSH_SUBNORMALS);
        for (Int round = 1;; round++) {
            wait_until(team.started, round);
            if (!team.task) return nullptr;
            if (me.part < team.parts) team.task(team.context, me.part);
            __atomic_add_fetch(&team.finished, 1, __ATOMIC_RELEASE);
        }
    }
    __attribute__((noinline)) void share(Int count, void (*work)(const void*, Int), const void* data) {
        parts = count, task = work, context = data;
        const Int round = __atomic_add_fetch(&started, 1, __ATOMIC_RELEASE);
        work(data, 0);
        // Those of threads that could not be started.
        for (Int part = size; part < count; part++) work(data, part);
        wait_until(finished, round * (size - 1));
    }

public:
    explicit Team(Int threads) {
        for (; size < threads; size++) {
            members[size] = {this, size, {}};
            if (pthread_create(&members[size].thread, nullptr, serve, &members[size])) break;
        }
    }
    ~Team() {
        task = nullptr;
        __atomic_add_fetch(&started, 1, __ATOMIC_RELEASE);
        for (Int k = 1; k < size; k++) pthread_join(members[k].thread, nullptr);
    }
    Int parts_for(Int units) const {
        const Int worth = units / UNITS_WORTH_A_THREAD;
        return worth < 2 ? 1 : worth < size ? worth : size;
    }
    template <class Work> void run(Int count, const Work& work) {
        if (count == 1) return work(0);
        share(count, [](const void* data, Int part) { (*(const Work*)data)(part); }, &work);
    }
};
