// Package scenarios holds only tests. Each scripts one way in which a deployed
// pipeline can be hurt, runs the real handlers on simulated AWS, and checks the
// exact outcome. docs/guarantees.md says which promise rests on which file.
package scenarios
