// A stand-in for NVIDIA's libcuda, with two cards. It runs the kernels' own source on the host.
//
// A stream does its work only when somebody waits for it, so a missing wait gives wrong results here as it
// may on a card. Fresh memory is all ones, and each buffer has guards. The variables that make it fail:
//   STAND_IN_VERSION   the CUDA version of the driver, such as 12010
//   STAND_IN_LAUNCHES  how many launches succeed
// STAND_IN_COPIES names a file, which gets a line for each copy: `up`, `down` or `across`, and its bytes.

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "host.h"
namespace attention_file {
#include "attention.cu"
}
namespace prepare_file {
#include "prepare.cu"
}

// The values of CUresult.
enum Status {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    NOT_INITIALIZED = 3,
    INVALID_DEVICE = 101,
    INVALID_CONTEXT = 201,
    UNSUPPORTED_PTX_VERSION = 222,
    NOT_FOUND = 500,
    ILLEGAL_ADDRESS = 700,
    LAUNCH_FAILED = 719,
};

namespace {

constexpr int CARDS = 2;
constexpr size_t GUARD = 1 << 16;

struct Buffer {
    std::vector<unsigned char> bytes;
    // Null for pinned memory on the host.
    void* context;

    unsigned char* start() { return bytes.data() + GUARD; }
    unsigned char* end() { return bytes.data() + bytes.size() - GUARD; }
    bool is_intact() {
        auto is_ones = [](unsigned char* guard) { return std::count(guard, guard + GUARD, 255) == GUARD; };
        return is_ones(bytes.data()) && is_ones(end());
    }
};

struct Stream {
    void* context;
    std::deque<std::function<Status()>> waiting;
    size_t done = 0;
};

struct Event {
    Stream* stream = nullptr;
    size_t after = 0;
};

struct Kernel {
    const char* name;
    size_t pointers, numbers;
    std::function<bool(Index, Index, void**, size_t)> run;
};

std::mutex turn;
bool has_started;
// As on a card, a fault in a kernel fails every later wait.
Status fault = SUCCESS;
long launches;
char contexts[CARDS];
// The context of the stand-in decoders, whose memory no kernel may read.
char decoders;
thread_local void* current;
// Never destroyed, since the program's threads may outlast this library's statics.
auto& buffers = *new std::map<const void*, std::unique_ptr<Buffer>>;

Kernel kernels[] = {
    {"attention", 5, 5, [](auto... given) { return launch(attention_file::attention, given...); }},
    {"prepare", 3, 1, [](auto... given) { return launch(prepare_file::prepare, given...); }},
};

long setting(const char* name, long usual) { return getenv(name) ? atol(getenv(name)) : usual; }

void count_copy(const char* direction, size_t length) {
    static FILE* copies = getenv("STAND_IN_COPIES") ? fopen(getenv("STAND_IN_COPIES"), "a") : nullptr;
    if (!copies) return;
    fprintf(copies, "%s %zu\n", direction, length);
    fflush(copies);
}

bool holds(void* context, const void* address, size_t length) {
    auto after = buffers.upper_bound(address);
    if (after == buffers.begin()) return false;
    Buffer& buffer = *std::prev(after)->second;
    return buffer.context == context && static_cast<const unsigned char*>(address) + length <= buffer.end();
}

Status allocate(void** address, size_t length, void* context) {
    if (length == 0) return INVALID_VALUE;
    auto buffer = std::make_unique<Buffer>(Buffer{std::vector<unsigned char>(length + 2 * GUARD, 255), context});
    *address = buffer->start();
    buffers[*address] = std::move(buffer);
    return SUCCESS;
}

Status release(void* address) { return buffers.erase(address) ? SUCCESS : INVALID_VALUE; }

Status enqueue(Stream* stream, std::function<Status()> work) {
    if (stream->context != current) return INVALID_CONTEXT;
    stream->waiting.push_back(work);
    return SUCCESS;
}

Status work_until(Stream* stream, size_t count) {
    for (; stream->done < count; ++stream->done, stream->waiting.pop_front())
        if (fault == SUCCESS) fault = stream->waiting.front()();
    return fault;
}

size_t given_to(Stream* stream) { return stream->done + stream->waiting.size(); }

Status run(const Kernel& kernel, Index grid, Index block, std::vector<size_t> values, void* context) {
    ++launches;
    if (launches > setting("STAND_IN_LAUNCHES", launches)) return LAUNCH_FAILED;
    for (size_t at = 0; at < kernel.pointers; ++at)
        if (values[at] % 16 || !holds(context, reinterpret_cast<void*>(values[at]), 1)) return ILLEGAL_ADDRESS;
    std::vector<void*> arguments;
    for (size_t& value : values) arguments.push_back(&value);
    if (!kernel.run(grid, block, arguments.data(), arguments.size())) return INVALID_VALUE;
    for (auto& [address, buffer] : buffers)
        if (!buffer->is_intact()) return ILLEGAL_ADDRESS;
    return SUCCESS;
}

}  // namespace

#define NEEDS_START                  \
    std::lock_guard<std::mutex> _(turn); \
    if (!has_started) return NOT_INITIALIZED
#define NEEDS_CONTEXT \
    NEEDS_START;      \
    if (!current) return INVALID_CONTEXT

extern "C" {

Status cuInit(unsigned) {
    std::lock_guard<std::mutex> _(turn);
    has_started = true;
    return SUCCESS;
}

Status cuDriverGetVersion(int* version) { return *version = setting("STAND_IN_VERSION", 12020), SUCCESS; }

Status cuDeviceGetCount(int* count) {
    NEEDS_START;
    return *count = CARDS, SUCCESS;
}

Status cuDeviceGet(int* card, int index) {
    NEEDS_START;
    return *card = index, index < CARDS ? SUCCESS : INVALID_DEVICE;
}

Status cuDeviceGetName(char* name, int room, int) { return snprintf(name, room, "a stand-in"), SUCCESS; }

// The only one asked for is whether it has memory pools.
Status cuDeviceGetAttribute(int* value, int, int) { return *value = 1, SUCCESS; }

Status cuDevicePrimaryCtxRetain(void** context, int card) { return *context = &contexts[card], SUCCESS; }
Status cuDevicePrimaryCtxRelease_v2(int) { return SUCCESS; }
Status cuCtxGetCurrent(void** context) { return *context = current, SUCCESS; }
Status cuCtxSetCurrent(void* context) { return current = context, SUCCESS; }
Status cuCtxSynchronize() { return SUCCESS; }
Status cuGetErrorString(int, const char** text) { return *text = "a fault in the stand-in", SUCCESS; }

Status cuModuleLoadData(std::string** module, const char* ptx) {
    NEEDS_CONTEXT;
    // PTX 8.2 came with CUDA 12.2, and 9.0 with 13.0.
    int major, minor;
    const char* version = strstr(ptx, ".version");
    if (!version || sscanf(version, ".version %d.%d", &major, &minor) != 2) return INVALID_VALUE;
    if ((major + 4) * 1000 + minor * 10 > setting("STAND_IN_VERSION", 12020)) return UNSUPPORTED_PTX_VERSION;
    return *module = new std::string(ptx), SUCCESS;
}

Status cuModuleUnload(std::string* module) { return delete module, SUCCESS; }

Status cuModuleGetFunction(Kernel** found, std::string* module, const char* name) {
    NEEDS_CONTEXT;
    for (Kernel& kernel : kernels)
        if (!strcmp(kernel.name, name) && module->find(std::string(".entry ") + name + "(") != std::string::npos)
            return *found = &kernel, SUCCESS;
    return NOT_FOUND;
}

Status cuStreamCreate(Stream** stream, unsigned) {
    NEEDS_CONTEXT;
    return *stream = new Stream{current, {}}, SUCCESS;
}

Status cuStreamSynchronize(Stream* stream) {
    NEEDS_CONTEXT;
    return work_until(stream, given_to(stream));
}

Status cuStreamDestroy_v2(Stream* stream) { return cuStreamSynchronize(stream); }

Status cuEventCreate(Event** event, unsigned) {
    NEEDS_CONTEXT;
    return *event = new Event, SUCCESS;
}

Status cuEventRecord(Event* event, Stream* stream) {
    NEEDS_CONTEXT;
    return *event = {stream, given_to(stream)}, SUCCESS;
}

Status cuEventSynchronize(Event* event) {
    NEEDS_START;
    return event->stream ? work_until(event->stream, event->after) : SUCCESS;
}

Status cuEventDestroy_v2(Event* event) { return delete event, SUCCESS; }

Status cuMemHostAlloc(void** address, size_t length, unsigned) {
    NEEDS_CONTEXT;
    return allocate(address, length, nullptr);
}

Status cuMemFreeHost(void* address) {
    NEEDS_START;
    return release(address);
}

Status cuMemAllocAsync(void** address, size_t length, Stream* stream) {
    NEEDS_CONTEXT;
    return stream->context == current ? allocate(address, length, current) : INVALID_CONTEXT;
}

Status cuMemFreeAsync(void* address, Stream* stream) {
    NEEDS_CONTEXT;
    return enqueue(stream, [=] { return release(address); });
}

// It takes only pinned memory, and reads that as late as it may.
Status cuMemcpyHtoDAsync_v2(void* to, const void* from, size_t length, Stream* stream) {
    NEEDS_CONTEXT;
    count_copy("up", length);
    return enqueue(stream, [=] {
        if (!holds(stream->context, to, length) || !holds(nullptr, from, length)) return ILLEGAL_ADDRESS;
        return memcpy(to, from, length), SUCCESS;
    });
}

Status cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t length, Stream* stream) {
    NEEDS_CONTEXT;
    count_copy("down", length);
    return enqueue(stream, [=] {
        if (!holds(stream->context, from, length)) return ILLEGAL_ADDRESS;
        return memcpy(to, from, length), SUCCESS;
    });
}

Status cuMemcpyDtoDAsync_v2(void* to, const void* from, size_t length, Stream* stream) {
    NEEDS_CONTEXT;
    count_copy("across", length);
    return enqueue(stream, [=] {
        const bool is_readable = holds(&decoders, from, length) || holds(stream->context, from, length);
        if (!holds(stream->context, to, length) || !is_readable) return ILLEGAL_ADDRESS;
        return memcpy(to, from, length), SUCCESS;
    });
}

// These three are for card_decoders.c.
void* stand_in_new_frame(size_t length) {
    std::lock_guard<std::mutex> _(turn);
    void* frame;
    return allocate(&frame, length, &decoders), frame;
}

void stand_in_free_frame(void* frame) {
    std::lock_guard<std::mutex> _(turn);
    release(frame);
}

void stand_in_download_frame(size_t length) {
    std::lock_guard<std::mutex> _(turn);
    count_copy("down", length);
}

Status cuLaunchKernel(
    Kernel* kernel, unsigned across, unsigned down, unsigned deep, unsigned columns, unsigned rows, unsigned layers,
    unsigned, Stream* stream, void** arguments, void**) {
    NEEDS_CONTEXT;
    const bool fits = across * down * deep > 0 && down <= 65535 && deep <= 65535 && columns * rows <= 1024;
    if (!fits || layers != 1) return INVALID_VALUE;
    // The driver copies the arguments at once.
    std::vector<size_t> values(kernel->pointers + kernel->numbers);
    for (size_t at = 0; at < values.size(); ++at)
        memcpy(&values[at], arguments[at], at < kernel->pointers ? sizeof(void*) : sizeof(int));
    const Index grid{across, down, deep}, block{columns, rows, layers};
    return enqueue(stream, [=] { return run(*kernel, grid, block, values, stream->context); });
}
}
