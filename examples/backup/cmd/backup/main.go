// Command backup stands in for a program that starts more of its own image.
package main

var version, registry = "unknown", "unknown"

func main() { println("backup", version, "from", registry) }
