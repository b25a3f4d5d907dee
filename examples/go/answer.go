// Runs a command in a sandbox through libhutch and cgo, with no service.
//
//	go run answer.go
package main

/*
#cgo pkg-config: hutch
#include <hutch/hutch_c.h>
#include <stdlib.h>
*/
import "C"

import (
	"fmt"
	"log"
	"unsafe"
)

func check(failure *C.hutch_error) {
	if failure != nil {
		log.Fatalf("%s: %s", C.GoString(failure.code), C.GoString(failure.message))
	}
}

func main() {
	image, line := C.CString("minimal"), C.CString("read n; echo $((n * 7))")
	defer C.free(unsafe.Pointer(image))
	defer C.free(unsafe.Pointer(line))

	var home *C.hutch_home
	check(C.hutch_home_open(nil, &home))
	defer C.hutch_free(unsafe.Pointer(home))

	options := C.hutch_sandbox_options{
		size: C.sizeof_hutch_sandbox_options, image: image, memory: 256 << 20, cpus: 1,
		flags: C.HUTCH_SANDBOX_EPHEMERAL,
	}
	var sandbox *C.hutch_sandbox
	check(C.hutch_sandbox_create(home, &options, nil, &sandbox))
	defer C.hutch_free(unsafe.Pointer(sandbox))

	command := C.hutch_command{size: C.sizeof_hutch_command, shell: line}
	input := []byte("6\n")
	var result *C.hutch_result
	check(C.hutch_run(sandbox, &command, unsafe.Pointer(&input[0]), C.size_t(len(input)), nil, &result))
	defer C.hutch_free(unsafe.Pointer(result))
	fmt.Print(C.GoStringN(result.out.data, C.int(result.out.size)))
}
