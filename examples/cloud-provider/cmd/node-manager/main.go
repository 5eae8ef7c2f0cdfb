// Command node-manager stands in for a real program.
package main

var version = "unknown"

func main() { println("node-manager", version) }
