// Package connectors holds the built-in actors that reach the outside world. They
// are declared through package core like any other. Their steps stay pure: all
// I/O is in Call and Listen.
//
// A call's request is stored with the actor's state, so it holds only what came
// from the event. Addresses and credentials are added when the call is made.
package connectors

import (
	"embed"
	"io"
	"os"
	"strings"

	"github.com/polyp-run/polyp/core"
)

//go:embed messages.json
var messages []byte

//go:embed doc/*.md
var docs embed.FS

// stderr takes what connectors tell the user. On Lambda it is the function's log.
var stderr io.Writer = os.Stderr

// All returns the actor types of this package, by name.
func All() []core.ActorType {
	types := []core.ActorType{cassandraType, BroadcastType, httpClientType, ConsumerType, producerType, LogType}
	for i := range types {
		doc, _ := docs.ReadFile("doc/" + types[i].Name + ".md") // a test checks that each exists
		types[i].Doc, types[i].Messages = string(doc), messages
	}
	return types
}

// commaList splits a list such as "a:9092, b:9092".
func commaList(text string) []string {
	return strings.Fields(strings.ReplaceAll(text, ",", " "))
}

// mustPath is for the members of a request, whose names are constants.
func mustPath(name string) core.Path {
	path, _ := core.ParsePath(name)
	return path
}
