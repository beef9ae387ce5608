/* onert_core.h: the interface between onert-core and kernels in C. C99, no heap, no dependency.
 *
 * A kernel is two functions and a line in a table:
 *
 *     static const char *relu_prepare(oc_node *node) {
 *         return node->inputs[0].rank > 4 ? "ranks above 4" : NULL;
 *     }
 *
 *     static int relu_run(const oc_node *node) {
 *         const oc_params *p = &node->params;
 *         const int8_t *x = node->inputs[0].data;
 *         int8_t *y = node->outputs[0].data;
 *         for (int32_t i = 0; i < node->outputs[0].size; i++)
 *             y[i] = oc_to_output(p, oc_requantize(x[i] + p->input_offset, p->multiplier, p->shift));
 *         return 0;
 *     }
 *
 *     const oc_kernel oc_kernels[] = {{"RELU", "qint8", relu_prepare, relu_run}, {0}};
 *
 * The sections are: tensors, parameters, kernels, arithmetic, the server, and each op's options.
 */
#ifndef ONERT_CORE_H
#define ONERT_CORE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The version of this interface and of the protocol. */
#define OC_VERSION 1

/* ---- Tensors --------------------------------------------------------------------------------- */

/* Element types. A bool, and an integer of 2 or 4 bits, takes a whole byte. */
/* Generated: types. `make generate` rewrites this part. */
enum {
    OC_NONE, OC_BOOL, OC_INT2, OC_INT4, OC_INT8, OC_INT16, OC_INT32, OC_INT64, OC_UINT4, OC_UINT8,
    OC_UINT16, OC_UINT32, OC_UINT64, OC_FLOAT16, OC_BFLOAT16, OC_FLOAT32, OC_FLOAT64, OC_COMPLEX64,
    OC_COMPLEX128
};
/* End of generated part. */

/* Values are in row-major order with no gaps. Images are [batch, height, width, channels]. */
typedef struct {
    int32_t type;        /* OC_INT8 and so on. OC_NONE for an omitted input, such as a bias. */
    int32_t rank;
    int32_t size;        /* The number of values, which may be 0. */
    int32_t bytes;
    int32_t is_constant; /* 1 if the model holds its values, as it does for weights. */
    float scale;         /* With one scale: real = scale * (code - zero_point). Otherwise 0. */
    int32_t zero_point;
    int32_t scale_count; /* The length of `scales` and `zero_points`. 0 if not quantized. */
    int32_t scale_axis;  /* With several scales: the axis that they follow. */
    int32_t block_size;  /* With blockwise scales: the values per scale on that axis. */
    const int32_t *shape;
    const float *scales;
    const int32_t *zero_points;
    /* NULL for an omitted input. In `prepare` it is also NULL, except for constants of up to 128
     * bytes, such as axes. Never write to an input. */
    void *data;
} oc_tensor;

/* ---- Parameters ------------------------------------------------------------------------------ */

/* What the host has worked out for the node, by LiteRT's conventions. A field that does not apply
 * to the op is 0. A multiplier and its shift stand for multiplier * 2^(shift - 31). */
typedef struct {
    /* Generated: params. `make generate` rewrites this part. */
    /* Add it to a code of the input, or of the first input: minus its zero point. */
    int32_t input_offset;
    /* The same for the second input of an op such as ADD. */
    int32_t input2_offset;
    /* The same for the weights. */
    int32_t weights_offset;
    /* Add it to the rescaled result: the output's zero point. */
    int32_t output_offset;
    /* The lowest integer result, after the fused activation. */
    int32_t activation_min;
    /* The highest. */
    int32_t activation_max;
    /* The lowest float result. Without an activation it is minus infinity. */
    float float_activation_min;
    /* The highest. */
    float float_activation_max;
    /* With `shift`, rescales to the output. SOFTMAX, LOGISTIC and TANH: rescales the input. */
    int32_t multiplier;
    /* A positive shift goes to the left. */
    int32_t shift;
    /* ADD, SUB, SQUARED_DIFFERENCE: shift each input left by this, and then rescale it. */
    int32_t left_shift;
    /* With `input_shift`, rescales their first input to the scale that both inputs share. */
    int32_t input_multiplier;
    int32_t input_shift;
    /* The same for their second input. */
    int32_t input2_multiplier;
    int32_t input2_shift;
    /* LEAKY_RELU, PRELU: with `negative_shift`, rescales an input that is below zero. */
    int32_t negative_multiplier;
    int32_t negative_shift;
    /* 8-bit SOFTMAX, LOG_SOFTMAX: where code minus row maximum is below this, exp gives 0. */
    int32_t diff_min;
    /* 8-bit LOGISTIC, TANH: this far from the input's zero point, the result saturates. */
    int32_t input_radius;
    /* 2-D convolutions and pools: the window's size, step and dilation. */
    int32_t filter_h;
    int32_t filter_w;
    int32_t stride_h;
    int32_t stride_w;
    int32_t dilation_h;
    int32_t dilation_w;
    /* Their padding. For TRANSPOSE_CONV it is that of the output. */
    int32_t pad_top;
    int32_t pad_bottom;
    int32_t pad_left;
    int32_t pad_right;
    /* CONV_2D: the input's channels divided by those of the weights. */
    int32_t groups;
    /* DEPTHWISE_CONV_2D: the output's channels divided by those of the input. */
    int32_t depth_multiplier;
    /* 1 if the weights have a scale per channel. `multiplier` and `shift` are then 0. */
    int32_t per_channel;
    /* 1 in an ONNX model, which rounds ties to even. A kernel may round as LiteRT does anyway. */
    int32_t ties_to_even;
    /* The length of `multipliers` and `shifts`. */
    int32_t channels;
    /* Quantized ops with weights: one for each output channel, even if all are equal. */
    const int32_t *multipliers;
    const int32_t *shifts;
/* End of generated part. */
} oc_params;

/* ---- Kernels --------------------------------------------------------------------------------- */

/* One use of an op. Its inputs are in the order of the model file: x, weights, bias. */
typedef struct {
    const char *op;
    int32_t input_count;
    int32_t output_count;
    const oc_tensor *inputs;
    const oc_tensor *outputs;
    const void *options; /* The op's struct from the end of this file, as oc_conv_2d_options. */
    oc_params params;
    void *scratch;          /* In `run`: `scratch_bytes` of junk, aligned to 8 bytes or more. */
    uint32_t scratch_bytes; /* `prepare` may set this. */
    /* `prepare` may set this to a power of two. Tensors and scratch then start on that boundary.
     * Otherwise a tensor is aligned only to the size of one value. */
    uint32_t alignment;
} oc_node;

typedef struct {
    const char *op;    /* As `onert-core ops` lists it: "CONV_2D". */
    const char *dtype; /* "qint8", "float32" and so on, or "*" for all. */
    /* Returns NULL to take the node, or the reason to decline it. A NULL `prepare` takes all. */
    const char *(*prepare)(oc_node *node);
    /* Writes every value of the outputs and returns 0. Any other status is reported as an error. */
    int (*run)(const oc_node *node);
} oc_kernel;

/* You define this table. It ends with {0}. */
extern const oc_kernel oc_kernels[];

/* ---- Arithmetic ------------------------------------------------------------------------------ */

/* total * multiplier * 2^(shift - 31), by the rounding rule that onert-core calls "double". A left
 * shift comes first, and saturates. The product is rounded with ties upward, and then a right shift
 * with ties away from zero. */
static inline int32_t oc_requantize(int32_t total, int32_t multiplier, int32_t shift) {
    int64_t value = total;
    if (shift > 0) {
        value *= (int64_t)1 << (shift < 31 ? shift : 31);
        value = value < INT32_MIN ? INT32_MIN : value > INT32_MAX ? INT32_MAX : value;
    }
    value = (value * multiplier + ((int64_t)1 << 30)) >> 31;
    if (shift < 0) value = (value + ((int64_t)1 << (-shift - 1)) - (value < 0)) >> -shift;
    return (int32_t)value;
}

/* Adds the output's zero point to a rescaled result, and clamps it to the activation's range. */
static inline int32_t oc_to_output(const oc_params *params, int32_t rescaled) {
    int64_t code = (int64_t)rescaled + params->output_offset;
    if (code < params->activation_min) return params->activation_min;
    return code > params->activation_max ? params->activation_max : (int32_t)code;
}

/* ---- The server: oc_server.c. Only the code that starts a board needs this section. ---------- */

typedef struct {
    /* Waits for at least one byte, reads up to `most`, and returns how many. 0 ends `oc_serve`. */
    size_t (*read)(void *bytes, size_t most);
    /* Writes all the bytes. */
    void (*write)(const void *bytes, size_t count);
    /* Where the server puts tensors and scratch. Test cases are drawn to fit in it. */
    void *memory;
    uint32_t memory_bytes;
    /* Differs from one firmware to the next. `oc_crc32` of the code is a good choice. */
    uint32_t build;
    /* Optional: a counter that may wrap around, and its rate. */
    uint32_t (*cycles)(void);
    uint32_t cycles_per_second;
    /* Optional: makes one page fault when it is touched, or makes it usable again. */
    void (*protect)(void *page, int forbidden);
    uint32_t page_bytes;
} oc_target;

/* Answers the host's requests with the kernels in `oc_kernels`. The target is little-endian. */
void oc_serve(const oc_target *target);

/* Tells the host of a fault. Call it from the fault handler, and then reset or exit. `touched` is
 * the data address, or NULL if that is unknown. `stack` has code addresses, the innermost first. */
void oc_report_fault(const char *what, const void *touched, const uintptr_t *stack, uint32_t depth);

/* Continues a CRC-32, as zlib's does. Start with 0. */
uint32_t oc_crc32(uint32_t crc, const void *bytes, size_t count);

/* ---- Options, under the names of the .tflite schema ------------------------------------------ */

typedef char oc_text[32];
typedef struct { int32_t count; int32_t values[32]; } oc_ints;
typedef struct { int32_t count; float values[32]; } oc_floats;

/* OC_LAYOUT is a checksum of the generated parts. The host refuses a build that has another. */
/* Generated: options. `make generate` rewrites this part. */
#define OC_LAYOUT 0x4DDD61FAu

enum {
    OC_ACTIVATION_NONE, OC_ACTIVATION_RELU, OC_ACTIVATION_RELU_N1_TO_1, OC_ACTIVATION_RELU6,
    OC_ACTIVATION_TANH, OC_ACTIVATION_SIGN_BIT
};
enum {
    OC_COMBINER_SUM, OC_COMBINER_MEAN, OC_COMBINER_SQRTN
};
enum {
    OC_WEIGHTS_FORMAT_DEFAULT, OC_WEIGHTS_FORMAT_SHUFFLED4X16INT8
};
enum {
    OC_LSH_PROJECTION_SPARSE, OC_LSH_PROJECTION_DENSE
};
enum {
    OC_LSTM_KERNEL_FULL, OC_LSTM_KERNEL_BASIC
};
enum {
    OC_MIRROR_PAD_REFLECT, OC_MIRROR_PAD_SYMMETRIC
};
enum {
    OC_PADDING_SAME, OC_PADDING_VALID
};
enum {
    OC_REDUCE_WINDOW_REPLACE, OC_REDUCE_WINDOW_ADD, OC_REDUCE_WINDOW_MUL, OC_REDUCE_WINDOW_MINIMUM,
    OC_REDUCE_WINDOW_MAXIMUM, OC_REDUCE_WINDOW_ALL, OC_REDUCE_WINDOW_ANY
};
enum {
    OC_RNG_ALGORITHM_DEFAULT, OC_RNG_ALGORITHM_PHILOX, OC_RNG_ALGORITHM_THREEFRY
};
enum {
    OC_ROPE_GPT_NEOX, OC_ROPE_GPT_J
};

typedef struct {
    int32_t fused_activation_function; /* OC_ACTIVATION_... */
    int32_t pot_scale_int16; /* 0 or 1 */
} oc_add_options;

typedef struct {
    int32_t output_type; /* a type, as OC_INT32 */
} oc_arg_max_options;

typedef struct {
    int32_t output_type; /* a type, as OC_INT32 */
} oc_arg_min_options;

typedef struct {
    int32_t padding; /* OC_PADDING_... */
    int32_t stride_w;
    int32_t stride_h;
    int32_t filter_width;
    int32_t filter_height;
    int32_t fused_activation_function; /* OC_ACTIVATION_... */
} oc_average_pool_2d_options;

typedef struct {
    int32_t adj_x; /* 0 or 1 */
    int32_t adj_y; /* 0 or 1 */
    int32_t asymmetric_quantize_inputs; /* 0 or 1 */
} oc_batch_matmul_options;

typedef struct {
    int32_t weights_hidden_size;
    int32_t fused_activation_function; /* OC_ACTIVATION_... */
} oc_bcq_fully_connected_options;

typedef struct {
    int32_t input_hidden_size;
    int32_t axis;
} oc_bcq_gather_options;

typedef struct {
    int32_t asymmetric_quantize_inputs; /* 0 or 1 */
    int32_t fused_activation_function; /* OC_ACTIVATION_... */
    float cell_clip;
    float proj_clip;
    int32_t time_major; /* 0 or 1 */
    int32_t merge_outputs; /* 0 or 1 */
} oc_bidirectional_sequence_lstm_options;

typedef struct {
    int32_t asymmetric_quantize_inputs; /* 0 or 1 */
    int32_t fused_activation_function; /* OC_ACTIVATION_... */
    int32_t time_major; /* 0 or 1 */
    int32_t merge_outputs; /* 0 or 1 */
} oc_bidirectional_sequence_rnn_options;

typedef struct {
    int32_t type; /* a type, as OC_INT32 */
} oc_bitcast_options;

typedef struct {
    oc_floats boundaries;
} oc_bucketize_options;

typedef struct {
    int32_t in_data_type; /* a type, as OC_INT32 */
    int32_t out_data_type; /* a type, as OC_INT32 */
} oc_cast_options;

typedef struct {
    int32_t axis;
    int32_t fused_activation_function; /* OC_ACTIVATION_... */
} oc_concatenation_options;

typedef struct {
    int32_t padding; /* OC_PADDING_... */
    int32_t stride_w;
    int32_t stride_h;
    int32_t fused_activation_function; /* OC_ACTIVATION_... */
    int32_t dilation_w_factor;
    int32_t dilation_h_factor;
    int32_t quantized_bias_type; /* a type, as OC_INT32 */
} oc_conv_2d_options;

typedef struct {
    int32_t padding; /* OC_PADDING_... */
    int32_t stride_w;
    int32_t stride_h;
    int32_t fused_activation_function; /* OC_ACTIVATION_... */
    int32_t dilation_w_factor;
    int32_t dilation_h_factor;
    int32_t stride_d;
    int32_t dilation_d_factor;
} oc_conv_3d_options;

typedef struct {
    int32_t padding; /* OC_PADDING_... */
    int32_t stride_w;
    int32_t stride_h;
    int32_t fused_activation_function; /* OC_ACTIVATION_... */
    int32_t dilation_w_factor;
    int32_t dilation_h_factor;
    int32_t stride_d;
    int32_t dilation_d_factor;
} oc_conv_3d_transpose_options;

typedef struct {
    int32_t exclusive; /* 0 or 1 */
    int32_t reverse; /* 0 or 1 */
} oc_cumsum_options;

typedef struct {
    int32_t padding; /* OC_PADDING_... */
    int32_t stride_w;
    int32_t stride_h;
} oc_convolution2dtransposebias_options;

typedef struct {
    int32_t padding; /* OC_PADDING_... */
    int32_t stride_w;
    int32_t stride_h;
    int32_t fused_activation_function; /* OC_ACTIVATION_... */
    int32_t dilation_w_factor;
    int32_t dilation_h_factor;
    int32_t depth_multiplier;
} oc_depthwise_conv_2d_options;

typedef struct {
    int32_t block_size;
} oc_depth_to_space_options;

typedef struct {
    int32_t fused_activation_function; /* OC_ACTIVATION_... */
} oc_div_options;

typedef struct {
    int32_t combiner; /* OC_COMBINER_... */
} oc_embedding_lookup_sparse_options;

typedef struct {
    float min;
    float max;
    int32_t num_bits;
    int32_t narrow_range; /* 0 or 1 */
} oc_fake_quant_options;

typedef struct {
    int32_t fused_activation_function; /* OC_ACTIVATION_... */
    int32_t weights_format; /* OC_WEIGHTS_FORMAT_... */
    int32_t keep_num_dims; /* 0 or 1 */
    int32_t asymmetric_quantize_inputs; /* 0 or 1 */
    int32_t quantized_bias_type; /* a type, as OC_INT32 */
} oc_fully_connected_options;

typedef struct {
    float epsilon;
    oc_text data_format;
    int32_t is_training; /* 0 or 1 */
} oc_fusedbatchnormv3_options;

typedef struct {
    int32_t axis;
    int32_t batch_dims;
} oc_gather_options;

typedef struct {
    int32_t approximate; /* 0 or 1 */
} oc_gelu_options;

typedef struct {
    int32_t fused_activation_function; /* OC_ACTIVATION_... */
    int32_t return_sequences; /* 0 or 1 */
    int32_t time_major; /* 0 or 1 */
} oc_gru_options;

typedef struct {
    float epsilon;
    int32_t fused_activation_function; /* OC_ACTIVATION_... */
} oc_instance_norm_options;

typedef struct {
    int32_t fused_activation_function; /* OC_ACTIVATION_... */
} oc_l2_normalization_options;

typedef struct {
    int32_t padding; /* OC_PADDING_... */
    int32_t stride_w;
    int32_t stride_h;
    int32_t filter_width;
    int32_t filter_height;
    int32_t fused_activation_function; /* OC_ACTIVATION_... */
} oc_l2_pool_2d_options;

typedef struct {
    float alpha;
} oc_leaky_relu_options;

typedef struct {
    int32_t radius;
    float bias;
    float alpha;
    float beta;
} oc_local_response_normalization_options;

typedef struct {
    int32_t type; /* OC_LSH_PROJECTION_... */
} oc_lsh_projection_options;

typedef struct {
    int32_t asymmetric_quantize_inputs; /* 0 or 1 */
    int32_t fused_activation_function; /* OC_ACTIVATION_... */
    float cell_clip;
    float proj_clip;
    int32_t kernel_type; /* OC_LSTM_KERNEL_... */
} oc_lstm_options;

typedef struct {
    int32_t padding; /* OC_PADDING_... */
    int32_t stride_w;
    int32_t stride_h;
    int32_t filter_width;
    int32_t filter_height;
    int32_t fused_activation_function; /* OC_ACTIVATION_... */
} oc_max_pool_2d_options;

typedef struct {
    int32_t keep_dims; /* 0 or 1 */
} oc_mean_options;

typedef struct {
    int32_t mode; /* OC_MIRROR_PAD_... */
} oc_mirror_pad_options;

typedef struct {
    int32_t fused_activation_function; /* OC_ACTIVATION_... */
} oc_mul_options;

typedef struct {
    int32_t seed;
    int32_t seed2;
} oc_multinomial_options;

typedef struct {
    int32_t axis;
} oc_one_hot_options;

typedef struct {
    int32_t values_count;
    int32_t axis;
} oc_pack_options;

typedef struct {
    int32_t seed;
    int32_t seed2;
} oc_random_standard_normal_options;

typedef struct {
    int32_t seed;
    int32_t seed2;
} oc_random_uniform_options;

typedef struct {
    int32_t keep_dims; /* 0 or 1 */
} oc_reduce_all_options;

typedef struct {
    int32_t keep_dims; /* 0 or 1 */
} oc_reduce_any_options;

typedef struct {
    int32_t keep_dims; /* 0 or 1 */
} oc_reduce_max_options;

typedef struct {
    int32_t keep_dims; /* 0 or 1 */
} oc_reduce_min_options;

typedef struct {
    int32_t keep_dims; /* 0 or 1 */
} oc_reduce_prod_options;

typedef struct {
    int32_t reduce_function; /* OC_REDUCE_WINDOW_... */
} oc_reduce_window_options;

typedef struct {
    oc_ints new_shape;
} oc_reshape_options;

typedef struct {
    int32_t align_corners; /* 0 or 1 */
    int32_t half_pixel_centers; /* 0 or 1 */
} oc_resize_bilinear_options;

typedef struct {
    int32_t align_corners; /* 0 or 1 */
    int32_t half_pixel_centers; /* 0 or 1 */
} oc_resize_nearest_neighbor_options;

typedef struct {
    int32_t seq_dim;
    int32_t batch_dim;
} oc_reverse_sequence_options;

typedef struct {
    float epsilon;
} oc_rms_norm_options;

typedef struct {
    int32_t asymmetric_quantize_inputs; /* 0 or 1 */
    int32_t fused_activation_function; /* OC_ACTIVATION_... */
} oc_rnn_options;

typedef struct {
    int32_t mode; /* OC_ROPE_... */
} oc_rope_options;

typedef struct {
    int32_t out_type; /* a type, as OC_INT32 */
} oc_shape_options;

typedef struct {
    int32_t ngram_size;
    int32_t max_skip_size;
    int32_t include_all_ngrams; /* 0 or 1 */
} oc_skip_gram_options;

typedef struct {
    float beta;
} oc_softmax_options;

typedef struct {
    int32_t block_size;
} oc_space_to_depth_options;

typedef struct {
    int32_t validate_indices; /* 0 or 1 */
} oc_sparse_to_dense_options;

typedef struct {
    int32_t num_splits;
} oc_split_options;

typedef struct {
    int32_t num_splits;
} oc_split_v_options;

typedef struct {
    oc_ints squeeze_dims;
} oc_squeeze_options;

typedef struct {
    oc_ints offset_dims;
    oc_ints collapsed_slice_dims;
    oc_ints start_index_map;
    int32_t index_vector_dim;
    oc_ints slice_sizes;
    int32_t indices_are_sorted; /* 0 or 1 */
} oc_stablehlo_gather_options;

typedef struct {
    oc_ints edge_padding_low;
    oc_ints edge_padding_high;
    oc_ints interior_padding;
} oc_stablehlo_pad_options;

typedef struct {
    oc_ints window_dimensions;
    oc_ints window_strides;
    oc_ints base_dilations;
    oc_ints window_dilations;
    oc_ints padding;
    int32_t body_subgraph_index;
    int32_t reducer; /* OC_REDUCE_WINDOW_... */
} oc_stablehlo_reduce_window_options;

typedef struct {
    int32_t algorithm; /* OC_RNG_ALGORITHM_... */
    oc_ints shape;
    int32_t output_type; /* a type, as OC_INT32 */
} oc_stablehlo_rng_bit_generator_options;

typedef struct {
    int32_t indices_are_sorted; /* 0 or 1 */
    oc_ints update_window_dims;
    oc_ints inserted_window_dims;
    oc_ints scatter_dims_to_operand_dims;
    int32_t index_vector_dim;
    int32_t unique_indices; /* 0 or 1 */
    int32_t update_computation_subgraph_index;
    int32_t reducer; /* OC_REDUCE_WINDOW_... */
} oc_stablehlo_scatter_options;

typedef struct {
    int32_t begin_mask;
    int32_t end_mask;
    int32_t ellipsis_mask;
    int32_t new_axis_mask;
    int32_t shrink_axis_mask;
    int32_t offset; /* 0 or 1 */
} oc_strided_slice_options;

typedef struct {
    int32_t fused_activation_function; /* OC_ACTIVATION_... */
    int32_t pot_scale_int16; /* 0 or 1 */
} oc_sub_options;

typedef struct {
    int32_t keep_dims; /* 0 or 1 */
} oc_sum_options;

typedef struct {
    int32_t asymmetric_quantize_inputs; /* 0 or 1 */
    int32_t fused_activation_function; /* OC_ACTIVATION_... */
    int32_t rank;
} oc_svdf_options;

typedef struct {
    int32_t max_detections;
    int32_t num_classes;
    int32_t max_classes_per_detection;
    int32_t detections_per_class;
    int32_t use_regular_nms; /* 0 or 1 */
    float nms_score_threshold;
    float nms_iou_threshold;
    float y_scale;
    float x_scale;
    float h_scale;
    float w_scale;
} oc_tflite_detection_postprocess_options;

typedef struct {
    int32_t padding; /* OC_PADDING_... */
    int32_t stride_w;
    int32_t stride_h;
    int32_t fused_activation_function; /* OC_ACTIVATION_... */
    int32_t quantized_bias_type; /* a type, as OC_INT32 */
} oc_transpose_conv_options;

typedef struct {
    int32_t asymmetric_quantize_inputs; /* 0 or 1 */
    int32_t fused_activation_function; /* OC_ACTIVATION_... */
    float cell_clip;
    float proj_clip;
    int32_t time_major; /* 0 or 1 */
    int32_t diagonal_recurrent_tensors; /* 0 or 1 */
} oc_unidirectional_sequence_lstm_options;

typedef struct {
    int32_t asymmetric_quantize_inputs; /* 0 or 1 */
    int32_t fused_activation_function; /* OC_ACTIVATION_... */
    int32_t time_major; /* 0 or 1 */
} oc_unidirectional_sequence_rnn_options;

typedef struct {
    int32_t idx_out_type; /* a type, as OC_INT32 */
} oc_unique_options;

typedef struct {
    int32_t num;
    int32_t axis;
} oc_unpack_options;
/* End of generated part. */

#ifdef __cplusplus
}
#endif

#endif
