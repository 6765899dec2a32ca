// Users' own functions, in a namespace that keeps their names from ours.

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <limits>
{% for header in program.functions | map(attribute="headers") | sum(start=()) | unique %}
#include {{ header }}
{% endfor %}

namespace user {
using namespace std;

static thread_local Random* source_of_noise;
static inline double brian_rand(int) { return source_of_noise->next(); }
static inline double brian_randn(int) { return source_of_noise->next_normal(); }
static inline int brian_poisson(double mean, int) { return source_of_noise->next_poisson(mean); }
static inline double brian_clip(double x, double low, double high) { return maths::clip(x, low, high); }
static inline int brian_int(double x) { return x; }
static inline int brian_sign(double x) { return maths::sign(x); }
static inline Int brian_timestep(double t, double dt) { return maths::timestep(t, dt); }
static inline double brian_exprel(double x) { return maths::exprel(x); }
// Under the names by which Brian2's own C++ knows them.
static inline double _rand(int) { return brian_rand(0); }
static inline double _randn(int) { return brian_randn(0); }

{% for function in program.functions %}
{% for pointer, table in function.tables %}
static thread_local {{ cpp.type(table) }}* {{ pointer }};
{% endfor %}
{{ function.code }}
{% endfor %}
}  // namespace user
