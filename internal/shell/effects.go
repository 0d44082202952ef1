package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var (
	copiers = []string{"cp", "install", "ln", "mv"}
	// writers may create any file that they are given.
	writers         = []string{"curl", "wget", "tee"}
	packageManagers = []string{"apk", "apt", "apt-get", "dnf", "microdnf", "npm", "pip", "pip3", "tdnf", "yum", "zypper"}
)

// noteEffects remembers the programs that a command makes, or may make.
func (w *walker) noteEffects(words []string) {
	name := path.Base(words[0])
	operands := slices.DeleteFunc(slices.Clone(words[1:]), func(word string) bool { return word == "" || word[0] == '-' })
	installs := slices.Contains(packageManagers, name) && (slices.Contains(operands, "install") || slices.Contains(operands, "add"))
	w.blind = w.blind || installs
	for i, operand := range operands {
		w.mentioned[operand] = true
		last := operands[len(operands)-1]
		switch {
		case name == "chmod":
			w.prepare(operand, MadeExecutable)
		case installs:
			w.prepared[operand] = Created
		case slices.Contains(writers, name), slices.Contains(copiers, name) && i == len(operands)-1:
			w.prepare(operand, Created)
		case slices.Contains(copiers, name):
			w.prepare(last+"/"+path.Base(operand), Created)
		}
	}
}

// noteOutput lists the commands of text, if that is a shell script being written out.
func (w *walker) noteOutput(text string, at syntax.Pos) {
	first, _, _ := strings.Cut(text, "\n")
	if !strings.HasPrefix(first, "#!") || !strings.HasSuffix(first, "sh") || w.isWritten || !w.spend(len(text)) {
		return
	}
	written := Script{Text: strings.ReplaceAll(text, Opaque, "${unknown}"), Getenv: w.Getenv, isWritten: true}
	commands, _ := written.Commands() // it is the writer that must be sound
	for _, command := range commands {
		command.Written = true
		command.Line = int(at.Line())
		command.Certainty = max(command.Certainty, Sometimes)
		w.commands = append(w.commands, command)
	}
	w.steps -= len(commands)
}

func (w *walker) prepare(file string, how Preparation) {
	file = path.Clean(w.inDir(file))
	w.prepared[file] = max(w.prepared[file], how)
}

func (w *walker) preparationOf(name string) Preparation {
	if strings.Contains(name, "/") {
		return w.prepared[path.Clean(w.inDir(name))]
	}
	how, searchPath := w.prepared[name], w.variable("PATH")
	if len(w.prepared) > 0 && w.spend(len(searchPath)/4) {
		for dir := range strings.SplitSeq(searchPath, ":") {
			how = max(how, w.prepared[path.Join(dir, name)])
		}
	}
	return how
}

// inDir places a relative name in the directory that the script has changed to.
func (w *walker) inDir(name string) string {
	const pathMax = 4096
	switch {
	case path.IsAbs(name) || w.dir == "":
		return name
	case len(w.dir) > pathMax:
		return Opaque
	}
	return w.dir + "/" + name
}
