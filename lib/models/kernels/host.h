// Lets a C++ compiler build a kernel for the host, where the tests run its threads one by one.
// That is faithful as long as the kernel's threads share nothing.

#include <math.h>
#include <stddef.h>

#include <algorithm>
#include <utility>

#define __device__ static
#define __global__

using std::max;
using std::min;
struct alignas(16) float4 { float x, y, z, w; };
// A product that is never fused with an addition.
inline float __fmul_rn(float a, float b) {
    volatile float product = a * b;
    return product;
}
inline float __saturatef(float value) { return value > 0.0f ? fminf(value, 1.0f) : 0.0f; }

struct Index { unsigned x, y, z; };
static thread_local Index blockIdx, blockDim, threadIdx;

template <typename... Parameters, size_t... At>
static void call(void (*kernel)(Parameters...), void** arguments, std::index_sequence<At...>) {
    kernel(*static_cast<Parameters*>(arguments[At])...);
}

// Takes its arguments as cuLaunchKernel does. It fails if there are too many or too few.
template <typename... Parameters>
static bool launch(
    void (*kernel)(Parameters...), const Index& grid, const Index& block, void** arguments, size_t count) {
    if (count != sizeof...(Parameters)) return false;
    blockDim = block;
    for (blockIdx.z = 0; blockIdx.z < grid.z; ++blockIdx.z)
        for (blockIdx.y = 0; blockIdx.y < grid.y; ++blockIdx.y)
            for (blockIdx.x = 0; blockIdx.x < grid.x; ++blockIdx.x)
                for (threadIdx.y = 0; threadIdx.y < block.y; ++threadIdx.y)
                    for (threadIdx.x = 0; threadIdx.x < block.x; ++threadIdx.x)
                        call(kernel, arguments, std::index_sequence_for<Parameters...>{});
    return true;
}

#define HOST_ENTRY(kernel)                                                                             \
    extern "C" bool host_launch(const Index* grid, const Index* block, void** arguments, size_t count) { \
        return launch(kernel, *grid, *block, arguments, count);                                        \
    }
