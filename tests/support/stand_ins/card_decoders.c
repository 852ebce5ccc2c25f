// A GStreamer plugin whose decoders are named and ranked as NVIDIA's are, and decode in software.
// They leave their frames in the stand-in driver's memory, as the real ones do for a sink that takes it.
// Each says its name on standard error. STAND_IN_FRAMES is how many frames they make before they fail.

#include <gst/video/video.h>
#include <stdlib.h>

#define PACKAGE "stand-in"
#define MAP_CUDA (GST_MAP_FLAG_LAST << 1)

void* stand_in_new_frame(size_t length);
void stand_in_free_frame(void* frame);
void stand_in_download_frame(size_t length);

typedef struct {
    GstMemory parent;
    void* on_card;
    gboolean is_downloaded;
} Frame;

static GstAllocator* card;

static gpointer map(GstMemory* memory, gsize size, GstMapFlags flags) {
    Frame* frame = (Frame*)memory;
    if (!(flags & MAP_CUDA) && !frame->is_downloaded) {
        stand_in_download_frame(size);
        frame->is_downloaded = TRUE;
    }
    return frame->on_card;
}

static void unmap(GstMemory* memory) {}

static void release(GstAllocator* allocator, GstMemory* memory) {
    stand_in_free_frame(((Frame*)memory)->on_card);
    g_free(memory);
}

static void describe_card(gpointer class, gpointer data) { GST_ALLOCATOR_CLASS(class)->free = release; }

static GstPadProbeReturn move_to_card(GstPad* pad, GstPadProbeInfo* probe, gpointer data) {
    GstCaps *taken = gst_pad_peer_query_caps(pad, NULL), *given = gst_pad_get_current_caps(pad);
    GstVideoInfo info;
    gst_video_info_from_caps(&info, given);
    gchar* formats = gst_caps_to_string(taken);
    if (strstr(formats, "memory:CUDAMemory")) {
        GstBuffer* buffer = probe->data = gst_buffer_make_writable(probe->data);
        const gsize size = gst_buffer_get_size(buffer);
        Frame* frame = g_new0(Frame, 1);
        gst_memory_init(&frame->parent, 0, card, NULL, size, 0, 0, size);
        gst_buffer_extract(buffer, 0, frame->on_card = stand_in_new_frame(size), size);
        gst_buffer_replace_all_memory(buffer, &frame->parent);
        if (!gst_buffer_get_video_meta(buffer))
            gst_buffer_add_video_meta(buffer, 0, GST_VIDEO_INFO_FORMAT(&info), info.width, info.height);
    }
    g_free(formats);
    gst_caps_unref(taken);
    gst_caps_unref(given);
    return GST_PAD_PROBE_OK;
}

typedef struct {
    const char *name, *caps, *software;
} Kind;

typedef struct {
    GstBinClass parent;
    const Kind* kind;
} DecoderClass;

static const Kind KINDS[] = {
    {"nvh264dec", "video/x-h264, stream-format=avc, alignment=au", "avdec_h264"},
    {"nvh264sldec", "video/x-h264, stream-format=avc, alignment=au", "avdec_h264"},
    {"nvh264device1dec", "video/x-h264, stream-format=byte-stream, alignment=au", "avdec_h264"},
    {"nvh265dec", "video/x-h265, stream-format=byte-stream, alignment=au", "avdec_h265"},
    {"nvjpegdec", "image/jpeg", "jpegdec"},
};

static void describe(gpointer class, gpointer data) {
    const Kind* kind = ((DecoderClass*)class)->kind = data;
    GstCaps *packets = gst_caps_from_string(kind->caps), *pictures = gst_caps_from_string("video/x-raw");
    gst_element_class_set_static_metadata(class, kind->name, "Codec/Decoder/Video/Hardware", "A stand-in", "-");
    gst_element_class_add_pad_template(class, gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, packets));
    gst_element_class_add_pad_template(class, gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS, pictures));
}

static void make(GTypeInstance* instance, gpointer class) {
    const Kind* kind = ((DecoderClass*)class)->kind;
    GstElement* decoder = gst_element_factory_make(kind->software, NULL);
    GstElement* end = gst_element_factory_make("identity", NULL);
    if (getenv("STAND_IN_FRAMES")) g_object_set(end, "error-after", atoi(getenv("STAND_IN_FRAMES")) + 1, NULL);
    gst_bin_add_many(GST_BIN(instance), decoder, end, NULL);
    gst_element_link(decoder, end);
    gst_element_add_pad(GST_ELEMENT(instance), gst_ghost_pad_new("sink", decoder->sinkpads->data));
    GstPad* out = gst_ghost_pad_new("src", end->srcpads->data);
    gst_pad_add_probe(out, GST_PAD_PROBE_TYPE_BUFFER, move_to_card, NULL, NULL);
    gst_element_add_pad(GST_ELEMENT(instance), out);
    g_printerr("decoding with %s\n", kind->name);
}

static gboolean start(GstPlugin* plugin) {
    const GTypeInfo memory = {sizeof(GstAllocatorClass), NULL, NULL, describe_card, NULL, NULL, sizeof(GstAllocator)};
    card = g_object_new(g_type_register_static(GST_TYPE_ALLOCATOR, "StandInCard", &memory, 0), NULL);
    card->mem_type = "gst.cuda.memory";
    card->mem_map = map;
    card->mem_unmap = unmap;
    for (const Kind* kind = KINDS; kind < KINDS + G_N_ELEMENTS(KINDS); ++kind) {
        const GTypeInfo info = {
            sizeof(DecoderClass), NULL, NULL, describe, NULL, kind, sizeof(GstBin), 0, make, NULL};
        GType type = g_type_register_static(GST_TYPE_BIN, kind->name, &info, 0);
        gst_element_register(plugin, kind->name, GST_RANK_PRIMARY, type);
    }
    return TRUE;
}

GST_PLUGIN_DEFINE(1, 0, standin, "Stand-ins for a card's decoders", start, "1", "MIT/X11", PACKAGE, "-")
