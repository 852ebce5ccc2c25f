// A GStreamer plugin whose decoders are named and ranked as NVIDIA's are, and decode in software.
// Each says its name on standard error. STAND_IN_FRAMES is how many frames they make before they fail.

#include <gst/gst.h>
#include <stdlib.h>

#define PACKAGE "stand-in"

typedef struct {
    const char *name, *caps, *software;
} Kind;

typedef struct {
    GstBinClass parent;
    const Kind* kind;
} DecoderClass;

static const Kind KINDS[] = {
    {"nvh264dec", "video/x-h264, stream-format=avc, alignment=au", "avdec_h264"},
    {"nvh264device1dec", "video/x-h264, stream-format=byte-stream, alignment=au", "avdec_h264"},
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
    gst_element_add_pad(GST_ELEMENT(instance), gst_ghost_pad_new("src", end->srcpads->data));
    g_printerr("decoding with %s\n", kind->name);
}

static gboolean start(GstPlugin* plugin) {
    for (const Kind* kind = KINDS; kind < KINDS + G_N_ELEMENTS(KINDS); ++kind) {
        const GTypeInfo info = {
            sizeof(DecoderClass), NULL, NULL, describe, NULL, kind, sizeof(GstBin), 0, make, NULL};
        GType type = g_type_register_static(GST_TYPE_BIN, kind->name, &info, 0);
        gst_element_register(plugin, kind->name, GST_RANK_PRIMARY, type);
    }
    return TRUE;
}

GST_PLUGIN_DEFINE(1, 0, standin, "Stand-ins for a card's decoders", start, "1", "MIT/X11", PACKAGE, "-")
