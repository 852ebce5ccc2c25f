// Crops, scales, turns, converts and normalises one picture. One thread makes one output pixel.

// Mirrors `Plan` in lib/models/src/compute/plan.rs.
struct Channel {
    int offset, step, stride;  // in bytes; the offset is negative if the first rows are left out
    int width, height;         // in values
    float left, top;           // where the first output pixel's box begins, in values
    float pitch_x, pitch_y;    // from one box to the next
    float box_x, box_y;        // the size of a box
};

struct Plan {
    Channel channels[3];
    float colour[3][4];
    float scale[3], offset[3];
    int width, height;  // of the output, before it is turned
    int mirror_x, mirror_y, transpose;
};

// How much of value `at` lies between `low` and `high`.
__device__ float covered(int at, float low, float high) {
    return fmaxf(fminf(at + 1.0f, high) - fmaxf((float)at, low), 0.0f);
}

// The sum of a channel from x0 to x1 and from y0 to y1. It reads RUN values of a row at once, since a
// thread would otherwise spend its time waiting for one byte after another.
template <int RUN>
__device__ float box_sum(
    const unsigned char* bytes, const Channel& c, float x0, float x1, float y0, float y1) {
    const int last = (int)ceilf(x1) - 1, bottom = (int)ceilf(y1);
    float sum = 0.0f;
    for (int column = (int)x0; column <= last; column += RUN) {
        float weights[RUN];
        int places[RUN];
        for (int at = 0; at < RUN; ++at) {
            weights[at] = covered(column + at, x0, x1);
            places[at] = min(column + at, last) * c.step;
        }
#pragma unroll 2
        for (int row = (int)y0; row < bottom; ++row) {
            const unsigned char* line = bytes + (c.offset + (long long)row * c.stride);
            float along = 0.0f;
            for (int at = 0; at < RUN; ++at) along += weights[at] * line[places[at]];
            sum += covered(row, y0, y1) * along;
        }
    }
    return sum;
}

// The mean of a channel over the box of output pixel (x, y). Values count by the area covered.
__device__ float box_mean(const unsigned char* bytes, const Channel& c, int x, int y) {
    const float left = c.left + x * c.pitch_x, top = c.top + y * c.pitch_y;
    const float x0 = fmaxf(left, 0.0f), x1 = fminf(left + c.box_x, (float)c.width);
    const float y0 = fmaxf(top, 0.0f), y1 = fminf(top + c.box_y, (float)c.height);
    const float sum = c.box_x <= 2.0f   ? box_sum<3>(bytes, c, x0, x1, y0, y1)
                      : c.box_x <= 5.0f ? box_sum<6>(bytes, c, x0, x1, y0, y1)
                                        : box_sum<10>(bytes, c, x0, x1, y0, y1);
    return sum / ((x1 - x0) * (y1 - y0));
}

extern "C" __global__ void prepare(
    void* __restrict__ out,                   // floats in [3, displayed height, displayed width]
    const unsigned char* __restrict__ bytes,  // the rows that are needed of each plane
    const Plan* __restrict__ plan,
    int packed) {                             // if so, `out` is bytes in [height, width, 3]
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;
    const int width = plan->width, height = plan->height;
    if (x >= width || y >= height) return;

    float stored[3];
    for (int at = 0; at < 3; ++at) stored[at] = box_mean(bytes, plan->channels[at], x, y);

    const int across = plan->mirror_x ? width - 1 - x : x;
    const int down = plan->mirror_y ? height - 1 - y : y;
    const int pixel = plan->transpose ? across * height + down : down * width + across;
    for (int channel = 0; channel < 3; ++channel) {
        const float* mix = plan->colour[channel];
        const float value = mix[0] * stored[0] + mix[1] * stored[1] + mix[2] * stored[2] + mix[3];
        const float scaled = fminf(fmaxf(value, 0.0f), 255.0f) * plan->scale[channel] + plan->offset[channel];
        if (packed) {
            ((unsigned char*)out)[(size_t)pixel * 3 + channel] = (unsigned char)(scaled + 0.5f);
        } else {
            ((float*)out)[(size_t)channel * width * height + pixel] = scaled;
        }
    }
}
