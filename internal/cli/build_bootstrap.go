package cli

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
)

// architecture is one kind of processor, as Lambda, Go and ELF name it.
type architecture struct {
	lambda, goarch string
	machine        elf.Machine
}

var (
	arm64         = architecture{"arm64", "arm64", elf.EM_AARCH64}
	amd64         = architecture{"x86_64", "amd64", elf.EM_X86_64}
	architectures = map[string]architecture{"arm64": arm64, "aarch64": arm64, "x86_64": amd64, "amd64": amd64}
)

// bootstrapFlags turn a program that calls polyp.Main into the functions'
// program. The Makefile uses the same, so the two share Go's build cache.
var bootstrapFlags = []string{"-tags=bootstrap,lambda.norpc", "-trimpath", "-buildvcs=false", "-ldflags=-s -w"}

// findBootstrap returns the program that Lambda runs: the one given, or the one
// installed beside polyp, or else one compiled from this polyp's own source.
func (b *builder) findBootstrap(ctx context.Context) ([]byte, error) {
	arch := architectures[b.options.Architecture]
	if b.bootstrap != "" {
		return readBootstrap(b.bootstrap, arch)
	}
	// An installed bootstrap knows only the built-in actors.
	if path := installedBootstrap(arch); path != "" && len(b.custom) == 0 {
		return readBootstrap(path, arch)
	}
	return b.compileBootstrap(ctx, arch)
}

// installedBootstrap returns where make install put the bootstrap, or "".
func installedBootstrap(arch architecture) string {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	path := filepath.Join(self, "../../libexec/polyp/bootstrap-"+arch.goarch)
	if _, missing := os.Stat(path); err != nil || missing != nil {
		return ""
	}
	return path
}

func (b *builder) compileBootstrap(ctx context.Context, arch architecture) ([]byte, error) {
	advice := "install polyp with make install, which includes one"
	if len(b.custom) > 0 {
		advice = "run polyp build in the module that holds your actors, with Go installed"
	}
	failed := func(cause any) error {
		return fmt.Errorf("cannot compile a bootstrap for Lambda (%v): %s, or pass --bootstrap FILE", cause, advice)
	}
	if _, err := exec.LookPath("go"); err != nil {
		return nil, failed("Go is not on the PATH")
	}
	tmp, err := os.MkdirTemp("", "polyp-build-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(tmp)

	path := filepath.Join(tmp, "bootstrap")
	dir, pkg := ownSource()
	fmt.Fprintf(b.stderr, "compiling for linux/%s, which takes a minute or two the first time\n", arch.goarch)
	build := exec.CommandContext(ctx, "go", slices.Concat([]string{"build", "-o", path}, bootstrapFlags, []string{pkg})...)
	build.Dir, build.Stderr = dir, b.stderr
	build.Env = append(os.Environ(), "GOOS=linux", "GOARCH="+arch.goarch, "CGO_ENABLED=0")
	if err := build.Run(); err != nil {
		return nil, cmp.Or(ctx.Err(), failed(err))
	}
	return readBootstrap(path, arch)
}

// ownSource says how to name this program's main package to the go command: by
// the folder it was compiled from if that is still there, and otherwise by its
// import path, from the current folder.
func ownSource() (dir, pkg string) {
	callers := make([]uintptr, 64)
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers)])
	for frame, more := frames.Next(); more; frame, more = frames.Next() {
		if frame.Function == "main.main" && filepath.IsAbs(frame.File) {
			if _, err := os.Stat(frame.File); err == nil {
				return filepath.Dir(frame.File), "."
			}
		}
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		return "", info.Path
	}
	return "", "."
}

// readBootstrap refuses a file that Lambda would accept and then fail to start.
func readBootstrap(path string, arch architecture) ([]byte, error) {
	program, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if header, err := elf.NewFile(bytes.NewReader(program)); err != nil || header.Machine != arch.machine {
		return nil, usagef("%s is not a Linux program for %s", path, arch.lambda)
	}
	return program, nil
}
