// Command pause stands in for a real program.
package main

var version, registry = "unknown", "unknown"

func main() { println("pause", version, "from", registry) }
