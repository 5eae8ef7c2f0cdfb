// Command dns-agent stands in for a real program.
package main

var version = "unknown"

func main() { println("dns-agent", version) }
