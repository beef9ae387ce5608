/* oc_server.c: answers onert-core's requests over two functions that read and write bytes.
 *
 * Compile it unchanged with your kernels. docs/c-protocol.md in onert-core describes the frames.
 */
#include "onert_core.h"

enum { HELLO = 1, PREPARE = 2, RUN = 3, REPLY = 0x80, BOOT = 0xC0, FAULT = 0xC1, REFUSED = 0xC2 };
enum { ALIGNED, MISALIGNED, END_AT_PAGE, START_AT_PAGE }; /* Where a buffer lies in its slot. */
enum { GUARD = 64, WIDE = 64, MAX_ALIGNMENT = 4096, REASON = 116 };

static const uint8_t MAGIC[4] = {0xF0, 'O', 'C', 0x9B};

typedef struct {
    uint8_t magic[4], version, kind;
    uint16_t sequence;
    uint32_t length, crc;
} frame_header;

/* A tensor or the scratch. The rest of its slot holds guard bytes. */
typedef struct {
    uint8_t *slot, *data;
    uint32_t bytes, slot_bytes;
} buffer;

static const oc_target *target;
static frame_header request;
static uint32_t unread, crc_in, crc_out;
static int ended;

/* The node of the latest PREPARE. Its buffers are the inputs, the scratch and the outputs. */
static oc_node node;
static const oc_kernel *kernel;
static oc_tensor *tensors;
static buffer *buffers;
static uint32_t buffer_count, node_sequence;
static uint8_t *free_memory;
static volatile int running;

/* ---- Frames ---------------------------------------------------------------------------------- */

uint32_t oc_crc32(uint32_t crc, const void *bytes, size_t count) {
    static uint32_t table[256];
    const uint8_t *next = bytes;
    if (!table[255]) {
        for (uint32_t i = 0; i < 256; i++) {
            uint32_t entry = i;
            for (int bit = 0; bit < 8; bit++) entry = entry >> 1 ^ (entry & 1 ? 0xEDB88320u : 0);
            table[i] = entry;
        }
    }
    for (crc = ~crc; count; count--) crc = crc >> 8 ^ table[(crc ^ *next++) & 0xFF];
    return ~crc;
}

static void read_exactly(void *bytes, size_t count) {
    for (size_t done = 0; done < count && !ended;) {
        size_t got = target->read((uint8_t *)bytes + done, count - done);
        ended = !got;
        done += got;
    }
}

/* Skips bytes until a header with a right checksum has arrived. */
static void read_header(void) {
    uint8_t *window = (uint8_t *)&request;
    read_exactly(window, sizeof request);
    while (!ended && (window[0] != MAGIC[0] || oc_crc32(0, window, 12) != request.crc)) {
        for (size_t i = 1; i < sizeof request; i++) window[i - 1] = window[i];
        read_exactly(window + sizeof request - 1, 1);
    }
    unread = request.length;
    crc_in = 0;
}

static void receive(void *bytes, uint32_t count) {
    read_exactly(bytes, count);
    crc_in = oc_crc32(crc_in, bytes, count);
    unread -= count;
}

/* Skips what is left of the request, and returns whether its checksum is right. */
static int end_request(void) {
    uint32_t rest[8];
    while (unread && !ended) receive(rest, unread < sizeof rest ? unread : sizeof rest);
    read_exactly(rest, 4);
    return !ended && rest[0] == crc_in;
}

static void begin_frame(uint8_t kind, uint32_t length) {
    frame_header header = {{0}, OC_VERSION, kind, request.sequence, length, 0};
    for (int i = 0; i < 4; i++) header.magic[i] = MAGIC[i];
    header.crc = oc_crc32(0, &header, 12);
    target->write(&header, sizeof header);
    crc_out = 0;
}

static void send(const void *bytes, uint32_t count) {
    crc_out = oc_crc32(crc_out, bytes, count);
    if (count) target->write(bytes, count);
}

static void end_frame(void) { target->write(&crc_out, 4); }

static uint32_t length_of(const char *text) {
    uint32_t length = 0;
    while (text[length]) length++;
    return length;
}

static void send_text(uint8_t kind, const char *text) {
    begin_frame(kind, length_of(text));
    send(text, length_of(text));
    end_frame();
}

/* ---- HELLO: the target and all its claims ---------------------------------------------------- */

static void hello(void) {
    uint32_t facts[] = {OC_LAYOUT, target->build, target->memory_bytes,
                        target->protect ? target->page_bytes : 0,
                        target->cycles ? target->cycles_per_second : 0};
    uint32_t length = sizeof facts;
    const oc_kernel *each;
    for (each = oc_kernels; each->op; each++)
        length += length_of(each->op) + length_of(each->dtype) + 2;
    begin_frame(REPLY | HELLO, length);
    send(facts, sizeof facts);
    for (each = oc_kernels; each->op; each++) {
        send(each->op, length_of(each->op) + 1);
        send(each->dtype, length_of(each->dtype) + 1);
    }
    end_frame();
}

/* ---- Slots ----------------------------------------------------------------------------------- */

static uint8_t *align_up(const void *address, uintptr_t boundary) {
    return (uint8_t *)(((uintptr_t)address + boundary - 1) & ~(boundary - 1));
}

static uint32_t page_bytes(void) { return target->protect ? target->page_bytes : 0; }

static oc_tensor *tensor_of(uint32_t index) {
    uint32_t scratch = (uint32_t)node.input_count;
    return index == scratch ? NULL : &tensors[index - (index > scratch)];
}

/* Gives each buffer a slot, with a guard page on either side if the target has those. Returns the
 * memory that this takes. The slots can be used only if the target has that much. */
static uint32_t assign_slots(void) {
    uint32_t page = page_bytes(), unit = page ? page : 8;
    uint32_t margin = GUARD + (node.alignment > WIDE ? node.alignment : WIDE);
    uint64_t used = (uint64_t)(align_up(free_memory, unit) - (uint8_t *)target->memory) + page;
    for (uint32_t i = 0; i < buffer_count; i++) {
        buffer *each = &buffers[i];
        uint64_t size;
        each->bytes = tensor_of(i) ? (uint32_t)tensor_of(i)->bytes : node.scratch_bytes;
        size = ((uint64_t)each->bytes + 2 * margin + unit - 1) & ~(uint64_t)(unit - 1);
        each->slot = (uint8_t *)((uintptr_t)target->memory + (uintptr_t)used);
        each->slot_bytes = (uint32_t)size;
        used += size + page;
    }
    return used < UINT32_MAX ? (uint32_t)used : UINT32_MAX;
}

static void place(uint32_t index, uint32_t placement) {
    buffer *each = &buffers[index];
    oc_tensor *tensor = tensor_of(index);
    uint32_t least = !tensor ? 8 : tensor->size ? each->bytes / (uint32_t)tensor->size : 1;
    int at_page = placement >= END_AT_PAGE && index < (uint32_t)node.input_count;
    if (least < node.alignment) least = node.alignment;
    each->data = align_up(each->slot + GUARD, least > WIDE ? least : WIDE);
    if (placement == MISALIGNED && least < WIDE) each->data += least;
    if (at_page && placement == START_AT_PAGE) each->data = each->slot;
    if (at_page && placement == END_AT_PAGE)
        each->data = align_up(each->slot + each->slot_bytes - each->bytes - (least - 1), least);
    if (tensor) tensor->data = tensor->type == OC_NONE ? NULL : each->data;
    else node.scratch = each->data;
}

static void protect_pages(int forbidden) {
    if (!page_bytes()) return;
    target->protect(buffers[0].slot - page_bytes(), forbidden);
    for (uint32_t i = 0; i < buffer_count; i++)
        target->protect(buffers[i].slot + buffers[i].slot_bytes, forbidden);
}

/* Two seeds that differ give junk that differs in every byte. */
static uint8_t junk(uint32_t position, uint8_t seed) {
    return (uint8_t)((position * 0x9E3779B1u >> 24) + seed);
}

static void fill(uint8_t *bytes, uint32_t count, uint8_t seed) {
    for (uint32_t i = 0; i < count; i++) bytes[i] = junk(i, seed);
}

/* Finds how far before and past the buffer its guard bytes have changed. The top bit of a distance
 * says that the change reaches the end of the guard, so it may go further. */
static void check_guards(const buffer *each, uint8_t seed, uint32_t reach[2]) {
    const uint8_t *end = each->data + each->bytes;
    uint32_t before = (uint32_t)(each->data - each->slot), first = 0;
    uint32_t after = each->slot_bytes - before - each->bytes, last = after;
    while (first < before && each->slot[first] == junk(first, seed)) first++;
    while (last && end[last - 1] == junk(last - 1, seed)) last--;
    reach[0] = (before - first) | (first < before && first < 2 ? 0x80000000u : 0);
    reach[1] = last | (last && after - last < 2 ? 0x80000000u : 0);
}

/* ---- PREPARE: take or decline a batch of nodes ----------------------------------------------- */

static const uint32_t *copy_words(void *into, const uint32_t *words, size_t bytes) {
    for (size_t i = 0; i < bytes; i++) ((uint8_t *)into)[i] = ((const uint8_t *)words)[i];
    return words + bytes / 4;
}

/* Points `node` into a description. `spare` is free memory. Returns 0 if that is too small. */
static int read_node(const uint32_t *words, uint8_t *spare) {
    uint32_t count = words[2] + words[3];
    tensors = (oc_tensor *)align_up(spare, 8);
    buffers = (buffer *)(tensors + count);
    buffer_count = count + 1;
    free_memory = (uint8_t *)(buffers + buffer_count);
    if ((uintptr_t)free_memory - (uintptr_t)target->memory > target->memory_bytes) return 0;
    node.op = oc_kernels[words[1]].op;
    node.input_count = (int32_t)words[2];
    node.output_count = (int32_t)words[3];
    node.inputs = tensors;
    node.outputs = tensors + node.input_count;
    node.scratch = NULL;
    node.scratch_bytes = 0;
    node.alignment = words[4];
    node.options = words[5] ? words + 6 : NULL;
    words = copy_words(&node.params, words + 6 + words[5], offsetof(oc_params, channels) + 4);
    node.params.multipliers = (const int32_t *)words;
    node.params.shifts = node.params.multipliers + node.params.channels;
    words += 2 * node.params.channels;
    for (oc_tensor *each = tensors; each < tensors + count; each++) {
        uint32_t data_words;
        words = copy_words(each, words, offsetof(oc_tensor, block_size) + 4);
        each->shape = (const int32_t *)words;
        each->scales = (const float *)(each->shape + each->rank);
        each->zero_points = (const int32_t *)(each->scales + each->scale_count);
        words += each->rank + 2 * each->scale_count;
        data_words = *words++;
        words = (const uint32_t *)align_up(words, 8);
        each->data = data_words ? (void *)words : NULL;
        words += data_words;
    }
    return 1;
}

static void prepare_node(const uint32_t *words, uint8_t *spare) {
    struct { uint32_t needed, scratch_bytes, alignment; char reason[REASON]; } answer = {0};
    const oc_kernel *chosen = &oc_kernels[words[1]];
    const char *reason = NULL;
    kernel = NULL;
    if (!read_node(words, spare)) reason = "its description does not fit in the target's memory";
    else if (chosen->prepare) reason = chosen->prepare(&node);
    if (reason) {
        if (!*reason) reason = "no reason was given";
        for (int i = 0; i < REASON - 1 && reason[i]; i++) answer.reason[i] = reason[i];
    } else {
        uint32_t asked = answer.alignment = node.alignment;
        answer.scratch_bytes = node.scratch_bytes;
        if (asked <= MAX_ALIGNMENT && !(asked & (asked - 1))) {
            if (asked < words[4]) answer.alignment = node.alignment = words[4];
            answer.needed = assign_slots();
            if (answer.needed <= target->memory_bytes) kernel = chosen;
        }
    }
    begin_frame(REPLY | PREPARE, sizeof answer);
    send(&answer, sizeof answer);
    end_frame();
}

static const char *prepare(void) {
    uint8_t *next = align_up(target->memory, 8), *end;
    int fits = target->memory_bytes >= 8 && request.length <= target->memory_bytes - 8;
    kernel = NULL;
    if (fits) receive(next, request.length);
    if (!end_request()) return "the request's checksum is wrong";
    if (!fits) return "the request is larger than the target's memory";
    node_sequence = request.sequence;
    for (end = next + request.length; next < end; next += *(uint32_t *)next)
        prepare_node((const uint32_t *)next, end);
    return NULL;
}

/* ---- RUN: call the kernel, and check the memory around it ------------------------------------ */

static const char *run(void) {
    struct { uint32_t node; uint8_t placement, guard_seed, scratch_seed, output_seed; } how = {0};
    uint32_t inputs = (uint32_t)node.input_count, sizes[2] = {0}, result[2], i;
    if (unread >= sizeof how) receive(&how, sizeof how);
    for (i = 0; kernel && i < buffer_count; i++)
        if (i != inputs) sizes[i > inputs] += buffers[i].bytes;
    if (!kernel || how.node != node_sequence || unread != sizes[0])
        return end_request() ? "the node is not prepared" : "the request's checksum is wrong";
    for (i = 0; i < buffer_count; i++) {
        buffer *each = &buffers[i];
        uint32_t before;
        place(i, how.placement);
        before = (uint32_t)(each->data - each->slot);
        fill(each->slot, before, how.guard_seed);
        fill(each->data + each->bytes, each->slot_bytes - before - each->bytes, how.guard_seed);
        if (i < inputs) receive(each->data, each->bytes);
        else fill(each->data, each->bytes, i == inputs ? how.scratch_seed : how.output_seed);
    }
    if (!end_request()) return "the request's checksum is wrong";

    protect_pages(1);
    running = 1;
    result[1] = target->cycles ? target->cycles() : 0;
    result[0] = (uint32_t)kernel->run(&node);
    result[1] = target->cycles ? target->cycles() - result[1] : 0;
    running = 0;
    protect_pages(0);

    begin_frame(REPLY | RUN, sizeof result + 12 * buffer_count + sizes[1]);
    send(result, sizeof result);
    for (i = 0; i < buffer_count; i++) {
        uint32_t state[3] = {0};
        check_guards(&buffers[i], how.guard_seed, state);
        if (i < inputs) state[2] = oc_crc32(0, buffers[i].data, buffers[i].bytes);
        send(state, sizeof state);
    }
    for (i = inputs + 1; i < buffer_count; i++) send(buffers[i].data, buffers[i].bytes);
    end_frame();
    return NULL;
}

void oc_report_fault(const char *what, const void *touched, const uintptr_t *stack,
                     uint32_t depth) {
    /* The buffer that is nearest to the touched address, the offset from its start, the depth. */
    uint32_t facts[3] = {UINT32_MAX, 0, depth};
    uintptr_t nearest = (uintptr_t)page_bytes() + 1, address = (uintptr_t)touched;
    if (!target) return;
    for (uint32_t i = 0; running && touched && i < buffer_count; i++) {
        uintptr_t start = (uintptr_t)buffers[i].data, end = start + buffers[i].bytes;
        uintptr_t distance = address < start ? start - address : address < end ? 0 : address - end;
        if (distance < nearest) {
            nearest = distance;
            facts[0] = i;
            facts[1] = (uint32_t)(address - start);
        }
    }
    begin_frame(FAULT, sizeof facts + 8 * depth + length_of(what));
    send(facts, sizeof facts);
    for (uint32_t i = 0; i < depth; i++) {
        uint64_t code = stack[i];
        send(&code, sizeof code);
    }
    send(what, length_of(what));
    end_frame();
}

void oc_serve(const oc_target *own) {
    target = own;
    ended = 0;
    send_text(BOOT, "");
    for (read_header(); !ended; read_header()) {
        const char *problem = NULL;
        int kind = request.version == OC_VERSION ? request.kind : 0;
        if (kind == PREPARE) problem = prepare();
        else if (kind == RUN) problem = run();
        else if (!end_request()) problem = "the request's checksum is wrong";
        else if (kind == HELLO) hello();
        else problem = "the request is of an unknown kind or version";
        if (problem && !ended) send_text(REFUSED, problem);
    }
}
