// Crops, scales, turns, converts and normalises one picture. One thread makes one output pixel.

// Mirrors `Plan` in src/compute/plan.rs.
struct Channel {
    int offset, step, stride;  // in bytes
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

// The mean of a channel over the box of output pixel (x, y). Values count by the area covered.
__device__ float box_mean(const unsigned char* bytes, const Channel& c, int x, int y) {
    const float left = c.left + x * c.pitch_x, top = c.top + y * c.pitch_y;
    const float x0 = fmaxf(left, 0.0f), x1 = fminf(left + c.box_x, (float)c.width);
    const float y0 = fmaxf(top, 0.0f), y1 = fminf(top + c.box_y, (float)c.height);
    float sum = 0.0f;
    for (int row = (int)y0; row < y1; ++row) {
        const unsigned char* line = bytes + c.offset + (size_t)row * c.stride;
        float along = 0.0f;
        for (int column = (int)x0; column < x1; ++column) {
            along += (fminf(column + 1.0f, x1) - fmaxf((float)column, x0)) * line[column * c.step];
        }
        sum += (fminf(row + 1.0f, y1) - fmaxf((float)row, y0)) * along;
    }
    return sum / ((x1 - x0) * (y1 - y0));
}

extern "C" __global__ void prepare(
    float* tensor,               // [3, displayed height, displayed width]
    const unsigned char* bytes,  // the planes, one after another
    const Plan* plan) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;
    const int width = plan->width, height = plan->height;
    if (x >= width || y >= height) return;

    float stored[3];
    for (int channel = 0; channel < 3; ++channel) stored[channel] = box_mean(bytes, plan->channels[channel], x, y);

    const int across = plan->mirror_x ? width - 1 - x : x;
    const int down = plan->mirror_y ? height - 1 - y : y;
    const int pixel = plan->transpose ? across * height + down : down * width + across;
    for (int channel = 0; channel < 3; ++channel) {
        const float* mix = plan->colour[channel];
        const float value = mix[0] * stored[0] + mix[1] * stored[1] + mix[2] * stored[2] + mix[3];
        tensor[(size_t)channel * width * height + pixel] =
            fminf(fmaxf(value, 0.0f), 255.0f) * plan->scale[channel] + plan->offset[channel];
    }
}
