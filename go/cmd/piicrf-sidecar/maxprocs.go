//go:build go1.25

// Workers and threads follow GOMAXPROCS. In a module for an older Go, it heeds a container's CPU limit only on request.
//
//go:debug containermaxprocs=1

package main
