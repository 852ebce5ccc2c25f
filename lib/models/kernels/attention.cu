// Attention maps for a batch of frames. One thread makes a tile of cells; blockIdx.z is the frame.
//
// `integral` holds the running sum of the Gaussian, from `radius` pixels before a mark to
// `radius` after it. A cell's share of a mark is then a difference of two entries on each axis.

// The size of a tile, as in lib/models/src/compute/cuda/mod.rs. Each of its rows is one 16-byte store.
constexpr int COLUMNS = 4, ROWS = 4;

// Where a cell begins on one axis, in the frame's pixels. Whole pixels and the remainder are kept apart,
// because a float cannot place an edge finely enough in a large frame.
struct Edge {
    int whole;
    float part;
};

__device__ Edge edge_of(unsigned cell, unsigned pixels, unsigned cells) {
    return {(int)(cell * pixels / cells), (float)(cell * pixels % cells) / (float)cells};
}

// The Gaussian of the mark at pixel `mark`, summed up to `edge`. It must round exactly as the CPU does,
// with no fused multiply-add: a share is a small difference of two such sums, and would magnify the error.
__device__ float summed_to(const float* integral, int radius, int mark, Edge edge) {
    const int whole = edge.whole - mark + radius;
    const float low = integral[min(max(whole, 0), 2 * radius + 1)];
    const float high = integral[min(max(whole + 1, 0), 2 * radius + 1)];
    return low + __fmul_rn(edge.part, high - low);
}

__device__ bool reaches(int radius, int mark, Edge first, Edge last) {
    return first.whole <= mark + radius && last.whole >= mark - radius;
}

extern "C" __global__ void attention(
    float* __restrict__ maps,            // [frames, height, width]
    const int* __restrict__ marks,       // x and y of every frame's marks
    const int* __restrict__ first_mark,  // [frames + 1]
    const float* __restrict__ gain,      // [frames]: 1 / (largest value at full size × pixels in a cell)
    const float* __restrict__ integral,  // [2 × radius + 2]
    int radius, int frame_width, int frame_height, int width, int height) {
    const int x = (blockIdx.x * blockDim.x + threadIdx.x) * COLUMNS;
    const int y = (blockIdx.y * blockDim.y + threadIdx.y) * ROWS;
    const int frame = blockIdx.z;
    if (x >= width || y >= height) return;

    const float scale = gain[frame];
    const int begin = first_mark[frame], end = first_mark[frame + 1];
    Edge lefts[COLUMNS + 1], tops[ROWS + 1];
    for (int at = 0; at <= COLUMNS; ++at) lefts[at] = edge_of(x + at, frame_width, width);
    for (int at = 0; at <= ROWS; ++at) tops[at] = edge_of(y + at, frame_height, height);

    float sums[ROWS][COLUMNS] = {};
    for (int mark = begin; mark < end; ++mark) {
        const int mark_x = marks[2 * mark], mark_y = marks[2 * mark + 1];
        if (!reaches(radius, mark_y, tops[0], tops[ROWS])) continue;
        if (!reaches(radius, mark_x, lefts[0], lefts[COLUMNS])) continue;
        float across[COLUMNS + 1], down[ROWS + 1];
        for (int at = 0; at <= COLUMNS; ++at) across[at] = summed_to(integral, radius, mark_x, lefts[at]);
        for (int at = 0; at <= ROWS; ++at) down[at] = summed_to(integral, radius, mark_y, tops[at]);
        for (int row = 0; row < ROWS; ++row) {
            for (int column = 0; column < COLUMNS; ++column) {
                sums[row][column] += (down[row + 1] - down[row]) * (across[column + 1] - across[column]);
            }
        }
    }

    for (int row = 0; row < ROWS; ++row) {
        if (y + row >= height) break;
        float* line = maps + ((size_t)frame * height + y + row) * width + x;
        float cells[COLUMNS];
        for (int at = 0; at < COLUMNS; ++at) cells[at] = __saturatef(sums[row][at] * scale);
        if (width % COLUMNS == 0) {
            *(float4*)line = {cells[0], cells[1], cells[2], cells[3]};
        } else {
            for (int column = 0; column < COLUMNS; ++column) {
                if (x + column < width) line[column] = cells[column];
            }
        }
    }
}
