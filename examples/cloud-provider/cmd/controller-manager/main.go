// Command controller-manager stands in for a program that needs cgo.
package main

// static int answer(void) { return 42; }
import "C"

var version = "unknown"

func main() { println("controller-manager", version, C.answer()) }
