/* The kernels. Replace them with yours, and list each in `oc_kernels` at the end of this file.
 *
 * `prepare` sees shapes and parameters. It takes a node, or declines it with a reason.
 * `run` also sees the data. onert/onert_core.h describes the structs.
 */
#include "onert_core.h"

/* ---- CONV_2D: x is [batch, height, width, depth], weights [channels, height, width, depth] ---- */

static const char *conv_prepare(oc_node *node) {
    const oc_tensor *weights = &node->inputs[1];
    if (node->params.groups != 1) return "grouped convolutions";
    /* The scratch holds one window of the input. */
    node->scratch_bytes = (uint32_t)(weights->size / weights->shape[0]) * sizeof(int16_t);
    return NULL;
}

/* Copies the window whose corner is at (top, left), without the zero point. Padding gives 0. */
static void gather_window(const oc_node *node, int32_t batch, int32_t top, int32_t left,
                          int16_t *window) {
    const oc_params *p = &node->params;
    const int32_t *shape = node->inputs[0].shape;
    const int32_t height = shape[1], width = shape[2], depth = shape[3];
    const int8_t *image = (const int8_t *)node->inputs[0].data + batch * height * width * depth;
    for (int32_t fy = 0; fy < p->filter_h; fy++) {
        for (int32_t fx = 0; fx < p->filter_w; fx++, window += depth) {
            const int32_t y = top + fy * p->dilation_h, x = left + fx * p->dilation_w;
            const int inside = y >= 0 && y < height && x >= 0 && x < width;
            for (int32_t d = 0; d < depth; d++)
                window[d] = inside ? image[(y * width + x) * depth + d] + p->input_offset : 0;
        }
    }
}

static int conv_run(const oc_node *node) {
    const oc_params *p = &node->params;
    const int8_t *weights = node->inputs[1].data;
    const int32_t *bias = node->inputs[2].data; /* NULL if there is none */
    const int32_t *shape = node->outputs[0].shape;
    const int32_t channels = shape[3], terms = node->inputs[1].size / channels;
    int16_t *window = node->scratch;
    int8_t *out = node->outputs[0].data;
    for (int32_t batch = 0; batch < shape[0]; batch++) {
        for (int32_t y = 0; y < shape[1]; y++) {
            for (int32_t x = 0; x < shape[2]; x++) {
                const int32_t top = y * p->stride_h - p->pad_top;
                gather_window(node, batch, top, x * p->stride_w - p->pad_left, window);
                for (int32_t c = 0; c < channels; c++) {
                    int32_t total = bias ? bias[c] : 0;
                    for (int32_t i = 0; i < terms; i++) total += window[i] * weights[c * terms + i];
                    *out++ = oc_to_output(p, oc_requantize(total, p->multipliers[c], p->shifts[c]));
                }
            }
        }
    }
    return 0;
}

/* ---- DEPTHWISE_CONV_2D: weights are [1, height, width, channels] ----------------------------- */

/* The sum for channel c of the window whose corner is at (top, left). */
static int32_t depthwise_sum(const oc_node *node, int32_t batch, int32_t top, int32_t left,
                             int32_t c) {
    const oc_params *p = &node->params;
    const int32_t *shape = node->inputs[0].shape;
    const int32_t height = shape[1], width = shape[2], depth = shape[3];
    const int8_t *image = (const int8_t *)node->inputs[0].data + batch * height * width * depth;
    const int8_t *weights = node->inputs[1].data;
    int32_t total = 0;
    for (int32_t fy = 0; fy < p->filter_h; fy++) {
        for (int32_t fx = 0; fx < p->filter_w; fx++) {
            const int32_t y = top + fy * p->dilation_h, x = left + fx * p->dilation_w;
            if (y < 0 || y >= height || x < 0 || x >= width) continue;
            const int32_t code = image[(y * width + x) * depth + c / p->depth_multiplier];
            total += (code + p->input_offset) * weights[(fy * p->filter_w + fx) * p->channels + c];
        }
    }
    return total;
}

static int depthwise_run(const oc_node *node) {
    const oc_params *p = &node->params;
    const int32_t *bias = node->inputs[2].data;
    const int32_t *shape = node->outputs[0].shape;
    int8_t *out = node->outputs[0].data;
    for (int32_t batch = 0; batch < shape[0]; batch++) {
        for (int32_t y = 0; y < shape[1]; y++) {
            for (int32_t x = 0; x < shape[2]; x++) {
                const int32_t top = y * p->stride_h - p->pad_top;
                const int32_t left = x * p->stride_w - p->pad_left;
                for (int32_t c = 0; c < shape[3]; c++) {
                    int32_t total = depthwise_sum(node, batch, top, left, c) + (bias ? bias[c] : 0);
                    *out++ = oc_to_output(p, oc_requantize(total, p->multipliers[c], p->shifts[c]));
                }
            }
        }
    }
    return 0;
}

/* ---- FULLY_CONNECTED: x is [rows, depth], weights [channels, depth] -------------------------- */

static const char *fully_connected_prepare(oc_node *node) {
    return node->outputs[0].type != OC_INT8 ? "results that are not int8" : NULL;
}

static int fully_connected_run(const oc_node *node) {
    const oc_params *p = &node->params;
    const int8_t *x = node->inputs[0].data, *weights = node->inputs[1].data;
    const int32_t *bias = node->inputs[2].data;
    const int32_t channels = node->inputs[1].shape[0], depth = node->inputs[1].shape[1];
    const int32_t rows = channels ? node->outputs[0].size / channels : 0;
    int8_t *out = node->outputs[0].data;
    for (int32_t row = 0; row < rows; row++, x += depth) {
        for (int32_t c = 0; c < channels; c++) {
            int32_t total = bias ? bias[c] : 0;
            for (int32_t d = 0; d < depth; d++)
                total += (x[d] + p->input_offset) * (weights[c * depth + d] + p->weights_offset);
            *out++ = oc_to_output(p, oc_requantize(total, p->multipliers[c], p->shifts[c]));
        }
    }
    return 0;
}

/* ---- ADD ------------------------------------------------------------------------------------- */

static const char *add_prepare(oc_node *node) {
    const int32_t size = node->outputs[0].size;
    return node->inputs[0].size != size || node->inputs[1].size != size ? "broadcasting" : NULL;
}

static int add_run(const oc_node *node) {
    const oc_params *p = &node->params;
    const int8_t *a = node->inputs[0].data, *b = node->inputs[1].data;
    const int32_t size = node->outputs[0].size, one = 1 << p->left_shift;
    int8_t *out = node->outputs[0].data;
    for (int32_t i = 0; i < size; i++) {
        const int32_t total =
            oc_requantize((a[i] + p->input_offset) * one, p->input_multiplier, p->input_shift) +
            oc_requantize((b[i] + p->input2_offset) * one, p->input2_multiplier, p->input2_shift);
        out[i] = oc_to_output(p, oc_requantize(total, p->multiplier, p->shift));
    }
    return 0;
}

/* ---- RELU and RELU6: the parameters hold their bounds ---------------------------------------- */

static int relu_run(const oc_node *node) {
    const oc_params *p = &node->params;
    const int8_t *x = node->inputs[0].data;
    const int32_t size = node->outputs[0].size;
    int8_t *out = node->outputs[0].data;
    for (int32_t i = 0; i < size; i++)
        out[i] = oc_to_output(p, oc_requantize(x[i] + p->input_offset, p->multiplier, p->shift));
    return 0;
}

const oc_kernel oc_kernels[] = {
    /* op, dtype, prepare (or NULL to take every node), run */
    {"CONV_2D", "qint8", conv_prepare, conv_run},
    {"DEPTHWISE_CONV_2D", "qint8", NULL, depthwise_run},
    {"FULLY_CONNECTED", "qint8", fully_connected_prepare, fully_connected_run},
    {"ADD", "qint8", add_prepare, add_run},
    {"RELU", "qint8", NULL, relu_run},
    {"RELU6", "qint8", NULL, relu_run},
    {0},
};
