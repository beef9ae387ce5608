/* The memory of the mps3-an547 board. */
MEMORY {
    ITCM (rx) : ORIGIN = 0x00000000, LENGTH = 512K
    DTCM (rw) : ORIGIN = 0x20000000, LENGTH = 512K
    SRAM (rw) : ORIGIN = 0x21000000, LENGTH = 4M
}

ENTRY(reset_handler)

SECTIONS {
    .text : { code_start = .; KEEP(*(.vectors)) *(.text*) *(.rodata*) } > ITCM
    .ARM.exidx : { *(.ARM.exidx*) } > ITCM
    .data : ALIGN(8) { data_start = .; *(.data*) . = ALIGN(8); data_end = .; } > DTCM AT > ITCM
    code_end = LOADADDR(.data) + SIZEOF(.data);
    .bss (NOLOAD) : { bss_start = .; *(.bss*) *(COMMON) . = ALIGN(8); bss_end = .; } > DTCM

    end = bss_end; /* newlib's heap starts here. */
    stack_top = ORIGIN(DTCM) + LENGTH(DTCM);
    stack_limit = stack_top - 64K;

    /* The server's memory. Make it as small as your device's, and cases are drawn to fit. */
    tensors_start = ORIGIN(SRAM);
    tensors_end = ORIGIN(SRAM) + LENGTH(SRAM);
}
