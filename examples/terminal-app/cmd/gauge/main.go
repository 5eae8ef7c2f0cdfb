// Gauge stands for a program that people install with their package manager.
package main

import "fmt"

var version = "dev"

func main() { fmt.Println("gauge", version) }
