package gobin

import (
	"bytes"
	"encoding/binary"
	"runtime/debug"
	"strconv"
	"strings"
)

// readBuildInfo finds the block by its magic, since section headers may be damaged.
func (m *image) readBuildInfo() *Binary {
	const headerSize, inlineStrings = 32, 2
	for _, region := range m.data {
		_, block, found := bytes.Cut(region.bytes, []byte("\xff Go buildinf:"))
		if !found || len(block) < headerSize || uint64(block[0]) != m.WordSize() {
			continue
		}
		b := &Binary{}
		if block[1]&inlineStrings == 0 {
			return b
		}
		var modules string
		b.GoVersion, block = cutVarString(block[headerSize-14:])
		modules, _ = cutVarString(block)
		if len(modules) > 32 {
			b.readModules(modules[16 : len(modules)-16]) // between two sentinels
		}
		return b
	}
	return nil
}

func cutVarString(data []byte) (string, []byte) {
	length, n := binary.Uvarint(data)
	if n <= 0 || length > uint64(len(data)-n) {
		return "", nil
	}
	return string(data[n:][:length]), data[n:][length:]
}

func (b *Binary) readModules(text string) {
	info, err := debug.ParseBuildInfo(text)
	if err != nil {
		return
	}
	b.Main, b.Modules = info.Path, map[string]string{}
	for _, module := range info.Deps {
		b.Modules[module.Path] = module.Version
		if module.Replace != nil && looksLikeVersion(module.Replace.Version) {
			b.Modules[module.Path] = module.Replace.Version
		}
	}
	for _, setting := range info.Settings {
		switch setting.Key {
		case "GOAMD64":
			if level, _ := strconv.Atoi(strings.TrimPrefix(setting.Value, "v")); level > 1 {
				b.CPULevel = level
			}
		case "-ldflags":
			for word := range strings.FieldsSeq(setting.Value) {
				word = strings.Trim(word, `'"`)
				at := strings.LastIndexByte(word, '=') + 1
				if strings.HasSuffix(strings.ToLower(word[:at]), "version=") && looksLikeVersion(word[at:]) {
					b.Versions = append(b.Versions, word[at:])
				}
			}
		}
	}
	if looksLikeVersion(info.Main.Version) {
		b.moduleVersion = info.Main.Version
	}
}
