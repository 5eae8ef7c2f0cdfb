// Command sum adds two numbers in C.
package main

// static int add(int a, int b) { return a + b; }
import "C"

import "runtime"

func main() { println("C says", C.add(40, 2), "on", runtime.GOARCH) }
