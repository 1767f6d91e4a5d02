// Package polyp builds a polyp binary that knows your own actor types as well
// as the built-in ones:
//
//	func main() { polyp.Main(geofence.Type) }
//
// Actors are written against package [github.com/polyp-run/polyp/core].
package polyp
