// Command polyp checks, runs, tests and builds event pipelines.
package main

import "github.com/polyp-run/polyp"

func main() { polyp.Main() }
