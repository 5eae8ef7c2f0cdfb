// Command restore-helper stands in for a real program.
package main

var version, registry = "unknown", "unknown"

func main() { println("restore-helper", version, "from", registry) }
