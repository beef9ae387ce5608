# Generated from the op specs by scripts/generate.py, so that editors can see the signatures.
# fmt: off
# ruff: noqa: E501
from collections.abc import Callable, Sequence
from typing import Any, Literal

def __getattr__(name: str) -> Callable[..., Any]: ...
def abs(x: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """|x|. The type's minimum integer stays as it is."""
def add(a: Any, b: Any, *, fused_activation_function: Literal['NONE', 'RELU', 'RELU_N1_TO_1', 'RELU6'] = 'NONE', pot_scale_int16: bool = True, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """a + b, broadcast. Integers wrap; quantized operands are brought to one scale first."""
def add_n(first: Any, *others: Any, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The sum of any number of tensors of one shape. Integers wrap."""
def arg_max(x: Any, axis: Any, *, output_type: str = 'INT64', out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The position of the greatest value along an axis; the lowest position on a tie."""
def arg_min(x: Any, axis: Any, *, output_type: str = 'INT64', out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The position of the least value along an axis; the lowest position on a tie."""
def atan2(a: Any, b: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The angle of the point (b, a), from -pi to pi."""
def attention(x: Any, query_weights: Any, key_weights: Any, value_weights: Any, output_weights: Any, cos: Any, sin: Any, mask: Any, key_cache: Any, value_cache: Any, position: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Multi-head self-attention with rotary positions and a cache, as in Llama's decoder."""
def average_pool_2d(x: Any, *, padding: Literal['SAME', 'VALID'] = 'VALID', stride_w: int = 1, stride_h: int = 1, filter_width: int, filter_height: int, fused_activation_function: Literal['NONE', 'RELU', 'RELU_N1_TO_1', 'RELU6'] = 'NONE', out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The mean of each window. Quantized codes are averaged as they are, ties away from zero."""
def batch_matmul(x: Any, y: Any, *, adj_x: bool = False, adj_y: bool = False, asymmetric_quantize_inputs: bool = False, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Multiply the matrices on the last two axes, broadcasting the other axes."""
def batch_to_space_nd(x: Any, block_shape: Any, crops: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Interleave batches into blocks along the axes after the batch, then crop those axes."""
def bcq_fully_connected(x: Any, scales: Any, binary: Any, bias: Any, clusters: Any, *, weights_hidden_size: int, fused_activation_function: Literal['NONE', 'RELU', 'RELU_N1_TO_1', 'RELU6'] = 'NONE', out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Multiply a binary-coded matrix by each column of `x`, then add the bias."""
def bcq_gather(scales: Any, binary: Any, indices: Any, clusters: Any, *, input_hidden_size: int, axis: int = 0, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Take rows (axis 0) or columns (axis 1) of a binary-coded matrix."""
def bidirectional_sequence_lstm(x: Any, fw_input_to_input_weights: Any, fw_input_to_forget_weights: Any, fw_input_to_cell_weights: Any, fw_input_to_output_weights: Any, fw_recurrent_to_input_weights: Any, fw_recurrent_to_forget_weights: Any, fw_recurrent_to_cell_weights: Any, fw_recurrent_to_output_weights: Any, fw_cell_to_input_weights: Any, fw_cell_to_forget_weights: Any, fw_cell_to_output_weights: Any, fw_input_gate_bias: Any, fw_forget_gate_bias: Any, fw_cell_gate_bias: Any, fw_output_gate_bias: Any, fw_projection_weights: Any, fw_projection_bias: Any, bw_input_to_input_weights: Any, bw_input_to_forget_weights: Any, bw_input_to_cell_weights: Any, bw_input_to_output_weights: Any, bw_recurrent_to_input_weights: Any, bw_recurrent_to_forget_weights: Any, bw_recurrent_to_cell_weights: Any, bw_recurrent_to_output_weights: Any, bw_cell_to_input_weights: Any, bw_cell_to_forget_weights: Any, bw_cell_to_output_weights: Any, bw_input_gate_bias: Any, bw_forget_gate_bias: Any, bw_cell_gate_bias: Any, bw_output_gate_bias: Any, bw_projection_weights: Any, bw_projection_bias: Any, fw_output_state: Any, fw_cell_state: Any, bw_output_state: Any, bw_cell_state: Any, aux: Any = None, fw_aux_input_to_input_weights: Any = None, fw_aux_input_to_forget_weights: Any = None, fw_aux_input_to_cell_weights: Any = None, fw_aux_input_to_output_weights: Any = None, bw_aux_input_to_input_weights: Any = None, bw_aux_input_to_forget_weights: Any = None, bw_aux_input_to_cell_weights: Any = None, bw_aux_input_to_output_weights: Any = None, *, asymmetric_quantize_inputs: bool = False, fused_activation_function: Literal['NONE', 'RELU', 'RELU_N1_TO_1', 'RELU6', 'TANH', 'SIGN_BIT'] = 'TANH', cell_clip: float = 0.0, proj_clip: float = 0.0, time_major: bool = True, merge_outputs: bool = False, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Two LSTMs over a sequence, one forward and one backward."""
def bidirectional_sequence_rnn(x: Any, fw_weights: Any, fw_recurrent_weights: Any, fw_bias: Any, fw_state: Any, bw_weights: Any, bw_recurrent_weights: Any, bw_bias: Any, bw_state: Any, aux: Any = None, fw_aux_weights: Any = None, bw_aux_weights: Any = None, *, asymmetric_quantize_inputs: bool = False, fused_activation_function: Literal['NONE', 'RELU', 'RELU_N1_TO_1', 'RELU6', 'TANH', 'SIGN_BIT'] = 'TANH', time_major: bool = False, merge_outputs: bool = False, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Two RNNs over a sequence, one forward and one backward."""
def bitcast(x: Any, *, type: str = '', out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The same bytes, read as `type`. A narrower type adds a last axis, and a wider one drops it."""
def bitwise_xor(a: Any, b: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """a ^ b, bit by bit, broadcast."""
def broadcast_args(a: Any, b: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The shape to which two shapes broadcast."""
def broadcast_to(x: Any, shape: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Repeat a tensor along its axes of extent 1, and along new leading axes, to fill a shape."""
def bucketize(x: Any, *, boundaries: Sequence[float], out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """For each element, how many of the sorted `boundaries` are at or below it."""
def cast(x: Any, *, in_data_type: str = 'FLOAT32', out_data_type: str = 'FLOAT32', out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """x in another type. Integers wrap, and floats round towards zero and saturate."""
def ceil(x: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The least whole number not below x."""
def complex_abs(x: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The magnitude of x."""
def concatenation(*parts: Any, axis: int = 0, fused_activation_function: Literal['NONE'] = 'NONE', out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Join tensors along an axis. Only quint8 operands are rescaled to the result's scale."""
def conv_2d(x: Any, weights: Any, bias: Any = None, *, padding: Literal['SAME', 'VALID'] = 'SAME', stride_w: int = 1, stride_h: int = 1, fused_activation_function: Literal['NONE', 'RELU', 'RELU_N1_TO_1', 'RELU6'] = 'NONE', dilation_w_factor: int = 1, dilation_h_factor: int = 1, quantized_bias_type: str = 'FLOAT32', out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Slide weights of shape [out channels, height, width, in channels] over an image."""
def conv_3d(x: Any, weights: Any, bias: Any = None, *, padding: Literal['SAME', 'VALID'] = 'SAME', stride_w: int = 1, stride_h: int = 1, fused_activation_function: Literal['NONE', 'RELU', 'RELU_N1_TO_1', 'RELU6'] = 'NONE', dilation_w_factor: int = 1, dilation_h_factor: int = 1, stride_d: int = 1, dilation_d_factor: int = 1, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Slide weights of shape [depth, height, width, in channels, out channels] over a volume."""
def conv_3d_transpose(output_shape: Any, weights: Any, x: Any, bias: Any = None, *, padding: Literal['SAME', 'VALID'] = 'SAME', stride_w: int = 1, stride_h: int = 1, fused_activation_function: Literal['NONE', 'RELU', 'RELU_N1_TO_1', 'RELU6'] = 'NONE', dilation_w_factor: int = 1, dilation_h_factor: int = 1, stride_d: int = 1, dilation_d_factor: int = 1, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The transpose of CONV_3D: each input voxel adds to a window of an `output_shape` volume."""
def cos(x: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The cosine of x radians."""
def cumsum(x: Any, axis: Any, *, exclusive: bool = False, reverse: bool = False, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Running sums along an axis, backward if `reverse`. `exclusive` omits each sum's last term."""
def convolution2dtransposebias(x: Any, weights: Any, bias: Any, *, padding: Literal['SAME', 'VALID'] = 'SAME', stride_w: int = 1, stride_h: int = 1, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """MediaPipe's TRANSPOSE_CONV, which computes its output shape from its input's."""
def densify(x: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The dense form of a sparse constant. The reader has expanded it, so this is a copy."""
def depthwise_conv_2d(x: Any, weights: Any, bias: Any = None, *, padding: Literal['SAME', 'VALID'] = 'SAME', stride_w: int = 1, stride_h: int = 1, fused_activation_function: Literal['NONE', 'RELU', 'RELU_N1_TO_1', 'RELU6'] = 'NONE', dilation_w_factor: int = 1, dilation_h_factor: int = 1, depth_multiplier: int = 1, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Convolve each channel separately, with weights of shape [1, height, width, out channels]."""
def depth_to_space(x: Any, *, block_size: int, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Spread each pixel's channels over a square block of pixels, row by row."""
def dequantize(x: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """scale * (code - zero_point), per tensor, channel or block; or float16 to float32."""
def dilate(x: Any, dilations: Any, value: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Put the elements `dilations[i]` apart along axis i, with a value between them."""
def div(a: Any, b: Any, *, fused_activation_function: Literal['NONE', 'RELU', 'RELU_N1_TO_1', 'RELU6'] = 'NONE', out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """a / b, broadcast. Integers round towards zero, saturate, and may not be divided by 0."""
def dynamic_update_slice(x: Any, update: Any, start: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """`x` with `update` written at `start`, which is first clamped so that the update fits."""
def elu(x: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """x where it is not negative, else exp(x) - 1."""
def embedding_lookup(ids: Any, table: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The rows `ids` of a table, dequantized if the table is quantized and the result is not."""
def embedding_lookup_sparse(ids: Any, indices: Any, dense_shape: Any, weights: Any, table: Any, *, combiner: Literal['SUM', 'MEAN', 'SQRTN'] = 'SUM', out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Weighted sums of a table's rows, over the last axis of a sparse tensor of ids."""
def equal(a: Any, b: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """a == b, broadcast. Quantized operands are rounded to 1/256 first."""
def exp(x: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """e to the power x."""
def expand_dims(x: Any, axis: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Insert an axis of extent 1."""
def erf(x: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The error function, erf(x)."""
def fake_quant(x: Any, *, min: float = -6.0, max: float = 6.0, num_bits: int = 8, narrow_range: bool = False, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Round to 2^num_bits evenly spaced levels from `min` to `max`, shifted to include 0."""
def fill(shape: Any, value: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """A tensor of the given shape that holds one value throughout."""
def floor(x: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The greatest whole number not above x."""
def floor_div(a: Any, b: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """floor(a / b), broadcast. Integers may not be divided by 0."""
def floor_mod(a: Any, b: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """a - b * floor(a / b), broadcast: a remainder with the sign of b."""
def fully_connected(x: Any, weights: Any, bias: Any = None, *, fused_activation_function: Literal['NONE', 'RELU', 'RELU_N1_TO_1', 'RELU6'] = 'NONE', weights_format: Literal['DEFAULT', 'SHUFFLED4x16INT8'] = 'DEFAULT', keep_num_dims: bool = False, asymmetric_quantize_inputs: bool = False, quantized_bias_type: str = 'FLOAT32', out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Multiply each row of `x` by the transposed weights, then add the bias."""
def fusedbatchnormv3(x: Any, scale: Any, offset: Any, mean: Any, variance: Any, *, epsilon: float = 0.0001, data_format: str = 'NHWC', is_training: bool = True, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """scale · (x - mean) / sqrt(variance + epsilon) + offset, per channel."""
def gather(x: Any, indices: Any, *, axis: int = 0, batch_dims: int = 0, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The slices of `x` at `indices` along `axis`. Both share their first `batch_dims` axes."""
def gather_nd(x: Any, indices: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The slices of `x` whose leading coordinates lie along the last axis of `indices`."""
def gelu(x: Any, *, approximate: bool = False, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """x times the standard normal CDF of x. With `approximate`, the CDF is computed by tanh."""
def greater(a: Any, b: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """a > b, broadcast. 8-bit quantized operands are rounded to 1/256 first."""
def greater_equal(a: Any, b: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """a >= b, broadcast. 8-bit quantized operands are rounded to 1/256 first."""
def gru(x: Any, hidden_weights: Any, hidden_bias: Any, input_weights: Any, input_bias: Any, state: Any, *, fused_activation_function: Literal['NONE', 'RELU', 'RELU_N1_TO_1', 'RELU6', 'TANH', 'SIGN_BIT'] = 'NONE', return_sequences: bool = False, time_major: bool = True, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """A gated recurrent unit over a sequence, starting from `state`, which it does not update."""
def hard_swish(x: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """x * relu6(x + 3) / 6."""
def hashtable_lookup(wanted: Any, keys: Any, values: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """For each wanted key, its row of `values` and a 1, or a row of raw zeros and a 0."""
def imag(x: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The imaginary part of x."""
def instance_norm(x: Any, gamma: Any, beta: Any, *, epsilon: float = 1e-05, fused_activation_function: Literal['NONE', 'RELU', 'RELU_N1_TO_1', 'RELU6'] = 'NONE', out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Give each channel of each sample the mean `beta` and the standard deviation `gamma`."""
def l2_normalization(x: Any, *, fused_activation_function: Literal['NONE'] = 'NONE', out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Divide each vector along the last axis by its length, or by 1e-6 if that is more."""
def l2_pool_2d(x: Any, *, padding: Literal['SAME', 'VALID'] = 'VALID', stride_w: int = 1, stride_h: int = 1, filter_width: int, filter_height: int, fused_activation_function: Literal['NONE', 'RELU', 'RELU_N1_TO_1', 'RELU6'] = 'NONE', out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The root of the mean square of each window."""
def leaky_relu(x: Any, *, alpha: float = 0.2, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """x where it is positive, else alpha * x."""
def less(a: Any, b: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """a < b, broadcast. 8-bit quantized operands are rounded to 1/256 first."""
def less_equal(a: Any, b: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """a <= b, broadcast. 8-bit quantized operands are rounded to 1/256 first."""
def local_response_normalization(x: Any, *, radius: int = 5, bias: float = 1.0, alpha: float = 1.0, beta: float = 0.5, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """x / (bias + alpha Σ x²)^beta, summing over the channels within `radius`."""
def log(x: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The natural logarithm. A quantized x that is not positive gives the least code."""
def logical_and(a: Any, b: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """a AND b, broadcast."""
def logical_not(x: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """NOT x."""
def logical_or(a: Any, b: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """a OR b, broadcast."""
def logistic(x: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """1 / (1 + exp(-x))."""
def log_softmax(x: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """x minus the logarithm of the sum of exp(x) along the last axis."""
def lsh_projection(seeds: Any, x: Any, weights: Any = None, *, type: Literal['SPARSE', 'DENSE'] = 'DENSE', out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """One bit per seed: whether the weighted sum of the rows' FarmHash fingerprints is positive."""
def lstm(x: Any, input_to_input_weights: Any, input_to_forget_weights: Any, input_to_cell_weights: Any, input_to_output_weights: Any, recurrent_to_input_weights: Any = None, recurrent_to_forget_weights: Any = None, recurrent_to_cell_weights: Any = None, recurrent_to_output_weights: Any = None, cell_to_input_weights: Any = None, cell_to_forget_weights: Any = None, cell_to_output_weights: Any = None, input_gate_bias: Any = None, forget_gate_bias: Any = None, cell_gate_bias: Any = None, output_gate_bias: Any = None, projection_weights: Any = None, projection_bias: Any = None, output_state: Any = None, cell_state: Any = None, input_layer_norm_coefficients: Any = None, forget_layer_norm_coefficients: Any = None, cell_layer_norm_coefficients: Any = None, output_layer_norm_coefficients: Any = None, *, asymmetric_quantize_inputs: bool = False, fused_activation_function: Literal['NONE', 'RELU', 'RELU_N1_TO_1', 'RELU6', 'TANH', 'SIGN_BIT'] = 'TANH', cell_clip: float = 0.0, proj_clip: float = 0.0, kernel_type: Literal['FULL', 'BASIC'] = 'FULL', out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """One step of an LSTM, with optional coupled gates, peepholes, layer norm and projection."""
def matrix_diag(diagonal: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Square matrices with the last axis on their diagonals, and raw zeros (code 0) elsewhere."""
def matrix_set_diag(x: Any, diagonal: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The matrices in the last two axes of `x`, with their diagonals replaced."""
def maximum(a: Any, b: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """`a > b ? a : b`, broadcast. Quantized codes are compared as they are."""
def max_pool_2d(x: Any, *, padding: Literal['SAME', 'VALID'] = 'VALID', stride_w: int = 1, stride_h: int = 1, filter_width: int, filter_height: int, fused_activation_function: Literal['NONE', 'RELU', 'RELU_N1_TO_1', 'RELU6'] = 'NONE', out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The maximum of each window. Quantized codes are compared as they are."""
def mean(x: Any, axis: Any, *, keep_dims: bool = False, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The mean over the given axes. For integers it is rounded towards zero."""
def minimum(a: Any, b: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """`a < b ? a : b`, broadcast. Quantized codes are compared as they are."""
def mirror_pad(x: Any, paddings: Any, *, mode: Literal['REFLECT', 'SYMMETRIC'] = 'REFLECT', out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Pad with a tensor's mirror image, which repeats the edge only if `mode` is SYMMETRIC."""
def mul(a: Any, b: Any, *, fused_activation_function: Literal['NONE', 'RELU', 'RELU_N1_TO_1', 'RELU6'] = 'NONE', out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """a * b, broadcast. Integers wrap."""
def multinomial(logits: Any, num_samples: Any, *, seed: int = 0, seed2: int = 0, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Sample classes from the softmax of each row. A class with a non-finite logit is skipped."""
def neg(x: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """-x. The type's minimum integer stays as it is."""
def non_max_suppression_v4(boxes: Any, scores: Any, max_output_size: Any, iou_threshold: Any, score_threshold: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Pick boxes in order of score, skipping those that overlap a picked one."""
def non_max_suppression_v5(boxes: Any, scores: Any, max_output_size: Any, iou_threshold: Any, score_threshold: Any, sigma: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Like V4, but each pick multiplies the other scores by exp(-overlap² / (2 sigma))."""
def not_equal(a: Any, b: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """a != b, broadcast. Quantized operands are rounded to 1/256 first."""
def one_hot(indices: Any, depth: Any, on: Any, off: Any, *, axis: int = -1, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Add an axis of length `depth` that holds `on` at each index and `off` elsewhere."""
def pack(*parts: Any, values_count: int = 0, axis: int = 0, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Stack tensors of one shape along a new axis."""
def pad(x: Any, paddings: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Add `paddings[i]` zeros before and after axis i. A quantized zero is the zero point."""
def padv2(x: Any, paddings: Any, value: Any = None, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Add `paddings[i]` copies of a value, by default zero, before and after axis i."""
def pow(a: Any, b: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """a to the power b, broadcast. An integer's exponent may not be negative."""
def prelu(x: Any, alpha: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """x where it is not negative, else alpha * x. The slopes broadcast to the shape of x."""
def quantize(x: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Quantize floats, or requantize codes, to the nearest code. Ties round away from zero."""
def random_standard_normal(shape: Any, *, seed: int = 0, seed2: int = 0, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Numbers drawn from the normal distribution with mean 0 and deviation 1."""
def random_uniform(shape: Any, *, seed: int = 0, seed2: int = 0, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Numbers drawn uniformly from 0 up to, but not including, 1."""
def range(start: Any, limit: Any, delta: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """`start`, `start + delta` and so on, up to but not including `limit`."""
def rank(x: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The number of axes of a tensor."""
def real(x: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The real part of x."""
def reduce_all(x: Any, axis: Any, *, keep_dims: bool = False, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Whether every value is true, over the given axes."""
def reduce_any(x: Any, axis: Any, *, keep_dims: bool = False, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Whether any value is true, over the given axes."""
def reduce_max(x: Any, axis: Any, *, keep_dims: bool = False, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The maximum over the given axes. An empty axis gives the type's lowest finite value."""
def reduce_min(x: Any, axis: Any, *, keep_dims: bool = False, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The minimum over the given axes. An empty axis gives the type's highest finite value."""
def reduce_prod(x: Any, axis: Any, *, keep_dims: bool = False, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The product over the given axes. Integers wrap, and booleans use AND."""
def reduce_window(x: Any, initial: Any, sizes: Any, strides: Any, dilations: Any, *, reduce_function: Literal['ADD', 'MUL', 'MINIMUM', 'MAXIMUM', 'ALL', 'ANY'] = 'ADD', out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Combine an initial value with the elements under a window, wherever the window fits."""
def relu(x: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """max(x, 0)."""
def relu6(x: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """x, clamped to [0, 6]."""
def relu_0_to_1(x: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """x, clamped to [0, 1]."""
def relu_n1_to_1(x: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """x, clamped to [-1, 1]."""
def reshape(x: Any, shape: Any = None, *, new_shape: Sequence[int] = (), out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The same elements in another shape, one extent of which may be -1 for "the rest"."""
def resize_bilinear(x: Any, size: Any, *, align_corners: bool = False, half_pixel_centers: bool = False, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Resize to `size` by interpolating between the four pixels around each position."""
def resize_nearest_neighbor(x: Any, size: Any, *, align_corners: bool = False, half_pixel_centers: bool = False, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Resize to `size` by copying the input pixel at each position."""
def reverse_sequence(x: Any, lengths: Any, *, seq_dim: int, batch_dim: int = 0, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Reverse the first `lengths[b]` steps along `seq_dim`, for each b along `batch_dim`."""
def reverse_v2(x: Any, axes: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Reverse the order of the elements along some axes."""
def rfft2d(x: Any, fft_length: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The Fourier transform of the last two axes, cropped or padded with zeros to `fft_length`."""
def right_shift(a: Any, b: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """a >> b, broadcast, keeping the sign. The count is clamped to the type's width."""
def rms_norm(x: Any, gamma: Any, *, epsilon: float = 1e-06, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """gamma · x / sqrt(mean(x²) + epsilon), along the last axis."""
def rnn(x: Any, weights: Any, recurrent_weights: Any, bias: Any, state: Any, *, asymmetric_quantize_inputs: bool = False, fused_activation_function: Literal['NONE', 'RELU', 'RELU_N1_TO_1', 'RELU6', 'TANH', 'SIGN_BIT'] = 'TANH', out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """One step of `state = activation(weights · x + recurrent_weights · state + bias)`."""
def rope(x: Any, sin: Any, cos: Any, *, mode: Literal['GPT_NEOX', 'GPT_J'] = 'GPT_NEOX', out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Rotate pairs of values along the last axis: (a, b) becomes (a cos - b sin, b cos + a sin)."""
def round(x: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The nearest whole number. Ties go to the even one."""
def rsqrt(x: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """1 / sqrt(x). A quantized x may not be negative, and 0 gives the greatest code."""
def scatter_nd(indices: Any, updates: Any, shape: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Zeros of the given shape, with each update added at its coordinates. Scales are ignored."""
def segment_sum(x: Any, segment_ids: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Row i of the result is the sum of the rows whose id is i. The ids must be sorted."""
def select(condition: Any, x: Any, y: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """`x` where the condition is true, else `y`. A rank-one condition picks along axis 0."""
def select_v2(condition: Any, x: Any, y: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """`x` where the condition is true, else `y`. All three broadcast."""
def shape(x: Any, *, out_type: str = 'INT32', out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The extents of a tensor, as a vector."""
def sign(x: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """-1, 0 or 1, as x is negative, zero or positive."""
def sin(x: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The sine of x radians."""
def skip_gram(sentence: Any, *, ngram_size: int, max_skip_size: int = 0, include_all_ngrams: bool = False, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """A sentence's n-grams of `ngram_size` words, with gaps of up to `max_skip_size` words."""
def slice(x: Any, begin: Any, size: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The box that starts at `begin` and has the extents `size`, where -1 means "to the end"."""
def softmax(x: Any, *, beta: float = 1.0, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """exp(beta * x), divided by its sum along the last axis."""
def space_to_batch_nd(x: Any, block_shape: Any, paddings: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Pad the axes after the batch with zeros, then move the positions in a block to the batch."""
def space_to_depth(x: Any, *, block_size: int, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Stack each square block of pixels, row by row, into the channels of one pixel."""
def sparse_to_dense(indices: Any, shape: Any, values: Any, default: Any, *, validate_indices: bool = False, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """A tensor of `default`, with `values` at `indices`. If an index repeats, the last wins."""
def split(axis: Any, x: Any, *, num_splits: int, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Cut a tensor along an axis into `num_splits` equal parts."""
def split_v(x: Any, sizes: Any, axis: Any, *, num_splits: int = 0, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Cut a tensor along an axis into parts of given sizes, one of which may be -1 for the rest."""
def sqrt(x: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The square root. A quantized x may not be negative, and its root is rounded down."""
def square(x: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """x * x."""
def squared_difference(a: Any, b: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """(a - b)^2, broadcast. Integers wrap; quantized operands are brought to one scale first."""
def squeeze(x: Any, *, squeeze_dims: Sequence[int] = (), out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Drop the axes `squeeze_dims`, each of extent 1; by default, all axes of extent 1."""
def stablehlo_add(a: Any, b: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """a + b, for operands of one shape. Integers wrap, and booleans use OR."""
def stablehlo_and(a: Any, b: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """a & b, bit by bit, for operands of one shape."""
def stablehlo_gather(x: Any, indices: Any, *, offset_dims: Sequence[int] = (), collapsed_slice_dims: Sequence[int] = (), start_index_map: Sequence[int], index_vector_dim: int, slice_sizes: Sequence[int], indices_are_sorted: bool = False, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Windows of `slice_sizes` from `x`, at starts that are clamped so that each window fits."""
def stablehlo_maximum(a: Any, b: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The greater of a and b, for operands of one shape."""
def stablehlo_minimum(a: Any, b: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The lesser of a and b, for operands of one shape."""
def stablehlo_multiply(a: Any, b: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """a * b, for operands of one shape. Integers wrap, and booleans use AND."""
def stablehlo_pad(x: Any, value: Any, *, edge_padding_low: Sequence[int], edge_padding_high: Sequence[int], interior_padding: Sequence[int], out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Add a value before, after and between the elements of each axis. Negative edges crop."""
def stablehlo_reduce_window(x: Any, initial: Any, *, window_dimensions: Sequence[int], window_strides: Sequence[int] = (), base_dilations: Sequence[int] = (), window_dilations: Sequence[int] = (), padding: Sequence[int] = (), body_subgraph_index: int = 0, reducer: Literal['ADD', 'MUL', 'MINIMUM', 'MAXIMUM', 'ALL', 'ANY'] = 'ADD', out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Dilate and pad a tensor with an initial value, then reduce that value and each window."""
def stablehlo_rng_bit_generator(state: Any, *, algorithm: Literal['DEFAULT', 'PHILOX', 'THREEFRY'] = 'DEFAULT', shape: Sequence[int] = (), output_type: str = 'UINT32', out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The next state, and random bits, from a state that holds a key and a counter."""
def stablehlo_scatter(x: Any, indices: Any, updates: Any, *, indices_are_sorted: bool = False, update_window_dims: Sequence[int] = (), inserted_window_dims: Sequence[int] = (), scatter_dims_to_operand_dims: Sequence[int], index_vector_dim: int, unique_indices: bool = False, update_computation_subgraph_index: int = 0, reducer: Literal['REPLACE', 'ADD', 'MUL', 'MINIMUM', 'MAXIMUM', 'ALL', 'ANY'] = 'REPLACE', out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Combine windows of updates into `x`, in row-major order. What falls outside is dropped."""
def stablehlo_shift_left(a: Any, b: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """a << b, for operands of one shape. We give 0 for a count outside the type's width."""
def strided_slice(x: Any, begin: Any, end: Any, strides: Any, *, begin_mask: int = 0, end_mask: int = 0, ellipsis_mask: int = 0, new_axis_mask: int = 0, shrink_axis_mask: int = 0, offset: bool = False, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """`x[begin[0]:end[0]:strides[0], ...]`, as in Python."""
def sub(a: Any, b: Any, *, fused_activation_function: Literal['NONE', 'RELU', 'RELU_N1_TO_1', 'RELU6'] = 'NONE', pot_scale_int16: bool = True, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """a - b, broadcast. Integers wrap; quantized operands are brought to one scale first."""
def sum(x: Any, axis: Any, *, keep_dims: bool = False, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The sum over the given axes. Integers wrap, and booleans use OR."""
def svdf(x: Any, feature_weights: Any, time_weights: Any, bias: Any, state: Any, *, asymmetric_quantize_inputs: bool = False, fused_activation_function: Literal['NONE', 'RELU', 'RELU_N1_TO_1', 'RELU6', 'TANH', 'SIGN_BIT'] = 'NONE', rank: int = 1, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Append `feature_weights · x` to each filter's memory, then sum `time_weights` * memory."""
def tanh(x: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The hyperbolic tangent."""
def tflite_detection_postprocess(encodings: Any, scores: Any, anchors: Any, *, max_detections: int, num_classes: int, max_classes_per_detection: int = 1, detections_per_class: int = 100, use_regular_nms: bool = False, nms_score_threshold: float = 0.0, nms_iou_threshold: float = 0.6, y_scale: float = 10.0, x_scale: float = 10.0, h_scale: float = 5.0, w_scale: float = 5.0, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Decode an SSD's boxes against their anchors, and keep the best that don't overlap."""
def tile(x: Any, multiples: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Repeat a tensor `multiples[i]` times along axis i."""
def topk_v2(x: Any, k: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Each row's `k` largest values, descending, and their indices. Ties keep their order."""
def transpose(x: Any, permutation: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Permute the axes: axis i of the result is axis `permutation[i]` of `x`."""
def transpose_conv(output_shape: Any, weights: Any, x: Any, bias: Any = None, *, padding: Literal['SAME', 'VALID'] = 'SAME', stride_w: int = 1, stride_h: int = 1, fused_activation_function: Literal['NONE', 'RELU', 'RELU_N1_TO_1', 'RELU6'] = 'NONE', quantized_bias_type: str = 'FLOAT32', out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The transpose of CONV_2D: each input pixel adds to a window of an `output_shape` image."""
def unidirectional_sequence_lstm(x: Any, input_to_input_weights: Any, input_to_forget_weights: Any, input_to_cell_weights: Any, input_to_output_weights: Any, recurrent_to_input_weights: Any, recurrent_to_forget_weights: Any, recurrent_to_cell_weights: Any, recurrent_to_output_weights: Any, cell_to_input_weights: Any, cell_to_forget_weights: Any, cell_to_output_weights: Any, input_gate_bias: Any, forget_gate_bias: Any, cell_gate_bias: Any, output_gate_bias: Any, projection_weights: Any, projection_bias: Any, output_state: Any, cell_state: Any, input_layer_norm_coefficients: Any = None, forget_layer_norm_coefficients: Any = None, cell_layer_norm_coefficients: Any = None, output_layer_norm_coefficients: Any = None, *, asymmetric_quantize_inputs: bool = False, fused_activation_function: Literal['NONE', 'RELU', 'RELU_N1_TO_1', 'RELU6', 'TANH', 'SIGN_BIT'] = 'TANH', cell_clip: float = 0.0, proj_clip: float = 0.0, time_major: bool = False, diagonal_recurrent_tensors: bool = False, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """LSTM over every step of a sequence. Recurrent weights of rank one are diagonal matrices."""
def unidirectional_sequence_rnn(x: Any, weights: Any, recurrent_weights: Any, bias: Any, state: Any, *, asymmetric_quantize_inputs: bool = False, fused_activation_function: Literal['NONE', 'RELU', 'RELU_N1_TO_1', 'RELU6', 'TANH', 'SIGN_BIT'] = 'TANH', time_major: bool = False, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """RNN over every step of a sequence."""
def unique(x: Any, *, idx_out_type: str = 'INT32', out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """A vector's distinct values in order of appearance, and each element's index among them."""
def unpack(x: Any, *, num: int = 0, axis: int = 0, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Every slice of a tensor along an axis, without that axis."""
def unsorted_segment_max(x: Any, segment_ids: Any, num_segments: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The maximum of the slices with each id >= 0. An unused id gives the lowest finite value."""
def unsorted_segment_min(x: Any, segment_ids: Any, num_segments: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The minimum of the slices with each id >= 0. An unused id gives the highest finite value."""
def unsorted_segment_prod(x: Any, segment_ids: Any, num_segments: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The product of the slices with each id. Slices with a negative id are left out."""
def unsorted_segment_sum(x: Any, segment_ids: Any, num_segments: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The sum of the slices with each id. Slices with a negative id are left out."""
def where(condition: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """The coordinates of every element that is not zero, one row each, in row-major order."""
def zeros_like(x: Any, *, out_scale: Any = None, out_zero_point: Any = None, out_dtype: Any = None) -> Any:
    """Zeros in the shape and type of a tensor."""
