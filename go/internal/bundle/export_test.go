package bundle

// Read lets the fuzzer work in memory.
var Read = readBundle
