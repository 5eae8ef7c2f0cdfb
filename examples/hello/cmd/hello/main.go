// Hello says which release it is, and what it runs on.
package main

import (
	"fmt"
	"runtime"
)

var version = "unknown"

func main() {
	fmt.Printf("hello %s on %s/%s\n", version, runtime.GOOS, runtime.GOARCH)
}
