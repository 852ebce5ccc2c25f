// Attention maps for a batch of frames. One thread makes one cell; blockIdx.z is the frame.
//
// `integral` holds the running sum of the Gaussian, from `radius` pixels before a mark to
// `radius` after it. A cell's share of a mark is then a difference of two entries on each axis.

// The Gaussian of the mark at pixel `mark`, summed up to the left edge of `cell`.
// Whole pixels and the remainder are kept apart, because a float cannot place an edge finely
// enough in a large frame.
__device__ float summed_to(const float* integral, int radius, int mark, int cell, int pixels, int cells) {
    const int edge = cell * pixels;
    const int whole = edge / cells - mark + radius;
    if (whole < 0) return 0.0f;
    if (whole > 2 * radius) return integral[2 * radius + 1];
    const float part = (float)(edge % cells) / (float)cells;
    // Not fused, so that it rounds as on the CPU: a share is a small difference of two such sums.
    return integral[whole] + __fmul_rn(part, integral[whole + 1] - integral[whole]);
}

__device__ float share(const float* integral, int radius, int mark, int cell, int pixels, int cells) {
    return summed_to(integral, radius, mark, cell + 1, pixels, cells)
         - summed_to(integral, radius, mark, cell, pixels, cells);
}

extern "C" __global__ void attention(
    float* maps,            // [frames, height, width]
    const int* marks,       // x and y of every frame's marks
    const int* first_mark,  // [frames + 1]
    const float* gain,      // [frames]: 1 / (largest value at full size × pixels in a cell)
    const float* integral,  // [2 × radius + 2]
    int radius, int frame_width, int frame_height, int width, int height) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;
    const int frame = blockIdx.z;
    if (x >= width || y >= height) return;

    float sum = 0.0f;
    for (int mark = first_mark[frame]; mark < first_mark[frame + 1]; ++mark) {
        const float down = share(integral, radius, marks[2 * mark + 1], y, frame_height, height);
        if (down > 0.0f) sum += down * share(integral, radius, marks[2 * mark], x, frame_width, width);
    }
    maps[((size_t)frame * height + y) * width + x] = fminf(sum * gain[frame], 1.0f);
}
