// Command scaler stands in for a real program.
package main

var version = "unknown"

func main() { println("scaler", version) }
