package piicrf

// ReadBundle lets the fuzzer work in memory.
var ReadBundle = readBundle
