package packages

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/kubeneeds/kubeneeds/internal/rootfs"
)

// rpm keeps the same header blobs in one of three stores. The libraries for
// them need a file on disk and an SQL engine; getting at the blobs takes less.
var (
	rpmDirs    = []string{"/usr/lib/sysimage/rpm", "/var/lib/rpm", "/usr/share/rpm"}
	rpmReaders = map[string]func(blob) []blob{"rpmdb.sqlite": sqliteBlobs, "Packages.db": ndbBlobs, "Packages": berkeleyBlobs}
)

func readRPM(root *rootfs.Root) []Package {
	for _, dir := range rpmDirs {
		for _, name := range slices.Backward(slices.Sorted(maps.Keys(rpmReaders))) {
			content, _ := root.ReadFile(dir + "/" + name)
			if found := rpmPackages(rpmReaders[name](content)); len(found) > 0 {
				return found
			}
		}
	}
	return nil
}

// blob gives bounds-checked access; what lies outside reads as zero.
type blob []byte

func (b blob) from(at int) blob { return b[min(max(at, 0), len(b)):] }

func (b blob) slice(at, n int) blob {
	rest := b.from(at)
	return rest[:min(max(n, 0), len(rest))]
}

func (b blob) number(order binary.ByteOrder, at, size int) int {
	switch field := b.slice(at, size); len(field) {
	case 1:
		return int(field[0])
	case 2:
		return int(order.Uint16(field))
	case 4:
		return int(order.Uint32(field))
	}
	return 0
}

func rpmPackages(headers []blob) []Package {
	const nameTag, versionTag, entrySize = 1000, 1001, 16
	var found []Package
	for _, header := range headers {
		index := header.slice(8, entrySize*header.number(binary.BigEndian, 0, 4))
		p := Package{Format: RPM}
		for entry := range slices.Chunk(index, entrySize) {
			text, _, _ := bytes.Cut(header.slice(8+len(index)+entry.number(binary.BigEndian, 8, 4), 256), []byte{0})
			switch entry.number(binary.BigEndian, 0, 4) {
			case nameTag:
				p.Name = string(text)
			case versionTag:
				p.Version = string(text)
			}
		}
		if p.Name != "" && p.Version != "" {
			found = append(found, p)
		}
	}
	return found
}

// headerStart is enough of a header to hold its index, name and version.
const headerStart = 16 << 10

// ndbBlobs reads SUSE's format: slots that point at whole blobs.
func ndbBlobs(file blob) []blob {
	const slotSize, blockSize, pageSize = 16, 16, 4096
	order := binary.LittleEndian
	var headers []blob
	for slot := range slices.Chunk(file.slice(0, pageSize*file.number(order, 12, 4)), slotSize) {
		if at := blockSize * slot.number(order, 8, 4); bytes.HasPrefix(slot, []byte("Slot")) && slot.number(order, 4, 4) != 0 {
			headers = append(headers, file.slice(at+16, min(headerStart, file.number(order, at+12, 4))))
		}
	}
	return headers
}

// berkeleyBlobs reads a Berkeley DB hash, whose large values are chains of pages.
func berkeleyBlobs(file blob) []blob {
	const magic, pageHeader, hashPage, unsortedHashPage, offPage = 0x061561, 26, 13, 2, 3
	var order binary.ByteOrder = binary.LittleEndian
	if file.number(order, 12, 4) != magic {
		order = binary.BigEndian
	}
	pageSize := file.number(order, 20, 4)
	if file.number(order, 12, 4) != magic || pageSize < 512 {
		return nil
	}
	var headers []blob
	pagesLeft := len(file) / pageSize
	for page := range slices.Chunk(file, pageSize) {
		if kind := page.number(order, 25, 1); kind != hashPage && kind != unsortedHashPage {
			continue
		}
		for i := 1; i < min(page.number(order, 20, 2), pageSize/2); i += 2 {
			item := page.from(page.number(order, pageHeader+2*i, 2))
			if item.number(order, 0, 1) != offPage {
				continue
			}
			var header blob
			for next := item.number(order, 4, 4); next != 0 && len(header) < headerStart && pagesLeft > 0; pagesLeft-- {
				part := file.slice(next*pageSize, pageSize)
				header = append(header, part.slice(pageHeader, part.number(order, 22, 2))...)
				next = part.number(order, 16, 4)
			}
			headers = append(headers, header)
		}
	}
	return headers
}

// sqliteBlobs walks the table Packages, which rpm creates first, so that its
// root is page 2. Its rows are a NULL and a blob.
func sqliteBlobs(file blob) []blob {
	const interior, leaf, rootPage = 5, 13, 2
	order := binary.BigEndian
	pageSize := file.number(order, 16, 2)
	if pageSize == 1 {
		pageSize = 64 << 10
	}
	if !bytes.HasPrefix(file, []byte("SQLite format 3\x00")) || pageSize < 512 {
		return nil
	}
	pagesLeft := len(file) / pageSize
	load := func(number int) blob {
		pagesLeft--
		if pagesLeft < 0 || number < 1 {
			return nil
		}
		return file.slice((number-1)*pageSize, pageSize-file.number(order, 20, 1))
	}
	var headers []blob
	for pending := []int{rootPage}; len(pending) > 0 && pagesLeft > 0; pending = pending[1:] {
		page := load(pending[0])
		kind, cells := page.number(order, 0, 1), min(page.number(order, 3, 2), len(page)/64)
		if kind == interior {
			cells = min(page.number(order, 3, 2), len(page)/4)
			pending = append(pending, page.number(order, 8, 4))
		}
		for i := range cells {
			switch kind {
			case interior:
				pending = append(pending, page.number(order, page.number(order, 12+2*i, 2), 4))
			case leaf:
				row := sqliteRow(page.from(page.number(order, 8+2*i, 2)), len(page), load)
				headers = append(headers, row.from(row.number(order, 0, 1)))
			}
		}
	}
	return headers
}

func sqliteRow(cell blob, usable int, load func(page int) blob) blob {
	size, cell := sqliteVarint(cell)
	_, cell = sqliteVarint(cell)
	most, least := usable-35, (usable-12)*32/255-23
	if size <= most {
		return cell.slice(0, size)
	}
	local := least + (size-least)%(usable-4)
	if local > most {
		local = least
	}
	row := slices.Clone(cell.slice(0, local))
	for next := cell.number(binary.BigEndian, local, 4); next != 0 && len(row) < headerStart; {
		page := load(next)
		row = append(row, page.from(4)...)
		next = page.number(binary.BigEndian, 0, 4)
	}
	return row
}

func sqliteVarint(b blob) (int, blob) {
	value := 0
	for i, part := range b.slice(0, 7) {
		value = value<<7 | int(part&0x7f)
		if part < 0x80 {
			return value, b.from(i + 1)
		}
	}
	return 0, nil
}
