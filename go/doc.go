// Package piicrf finds and redacts personal data with a bundle made by `piicrf quantize`.
//
// Most programs call onnx.Open, which returns a [Detector]. This package itself needs no cgo: a program with its
// own runtime can give [NewDetector] a [Model], or decode emissions directly with a [CRF].
//
// Offsets into a text are UTF-8 bytes, end exclusive. No error quotes the text.
package piicrf
