# make test                     test the kernels on this computer
# make test TARGET=cortex-m55   test them on a Cortex-M55, emulated by qemu
# make test SANITIZE=1          test them here, with the address and undefined-behaviour sanitizers
# make test ARGS="--op ADD"     pass options to `onert-core conform`
# make diff MODEL=my.tflite     compare a model's layers with the reference
TARGET ?= host
ONERT_CORE ?= onert-core
CFLAGS ?= -O2
KERNELS ?= $(wildcard src/*.c)

ifeq ($(TARGET),host)
BACKEND := @NAME@
PRODUCT := build/libkernels.so
STARTUP := onert/oc_host.c
COMPILE := $(CC) -shared -fPIC $(if $(SANITIZE),-fsanitize=address -fsanitize=undefined)
LIBRARIES := -ldl -lm
else ifeq ($(TARGET),cortex-m55)
BACKEND := @NAME@_m55
PRODUCT := build/cortex-m55.elf
STARTUP := cortex-m55/board.c
COMPILE := arm-none-eabi-gcc -mcpu=cortex-m55 -mfloat-abi=hard -T cortex-m55/link.ld \
	-nostartfiles --specs=nano.specs --specs=nosys.specs -ffunction-sections -Wl,--gc-sections
LIBRARIES := -lm
else
$(error TARGET is "$(TARGET)", but must be host or cortex-m55)
endif

.PHONY: build test diff clean

# This always compiles, so a change of flags or of a header is never missed.
build:
	@mkdir -p build
	$(COMPILE) -std=c99 -g -Wall -Wextra -Ionert $(CFLAGS) \
		$(KERNELS) onert/oc_server.c $(STARTUP) $(LDFLAGS) $(LDLIBS) $(LIBRARIES) -o $(PRODUCT)

test: build
	$(ONERT_CORE) conform $(BACKEND) --config onert-core.toml --repro repros \
		--known-failures tests/known-failures.txt $(ARGS)

diff: build
	$(ONERT_CORE) diff "$(MODEL)" -b $(BACKEND) --config onert-core.toml $(ARGS)

clean:
	rm -rf build
