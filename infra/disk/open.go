package disk

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const (
	fileName = "state.db"
	// version is that of the file's buckets. What they hold has a version of its own.
	version = "1"
	// lockWait lets a process that was just killed finish dying.
	lockWait = 500 * time.Millisecond
)

var (
	versionKey      = []byte("version")
	errOtherVersion = errors.New("another format version")
)

// Open opens a state folder, and makes it if there is none. One that is in use,
// damaged or of another version is left untouched.
func Open(dir string) (*Store, error) {
	path := filepath.Join(dir, fileName)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := create(dir, path); err != nil {
			return nil, fmt.Errorf("cannot create the state folder %s: %w", dir, err)
		}
	}
	var db *bbolt.DB
	err := check(path)
	if err == nil {
		db, err = bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockWait})
	}
	_, unreachable := errors.AsType[*fs.PathError](err)
	switch {
	case err == nil:
		return &Store{db}, nil
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, fmt.Errorf("the state folder %s is in use by another process", dir)
	case unreachable || errors.Is(err, errOtherVersion):
		return nil, fmt.Errorf("cannot open the state folder %s: %w", dir, err)
	}
	return nil, fmt.Errorf("the state folder %s is damaged: %s: %w", dir, fileName, err)
}

// create makes the file under another name first, so that a kill cannot leave half of one.
func create(dir, path string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	draft := fmt.Sprintf("%s.%d.new", path, os.Getpid())
	defer os.Remove(draft)
	db, err := bbolt.Open(draft, 0o600, &bbolt.Options{Timeout: lockWait})
	if err != nil {
		return err
	}
	err = db.Update(func(tx *bbolt.Tx) error {
		for _, name := range [][]byte{aboutBucket, headsBucket, piecesBucket} {
			if _, err := tx.CreateBucketIfNotExists(name); err != nil {
				return err
			}
		}
		return tx.Bucket(aboutBucket).Put(versionKey, []byte(version))
	})
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	// A link, unlike a rename, cannot replace the file of a process that got there first.
	if err := os.Link(draft, path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// check reads the file through without writing to it. bbolt meets a damaged page
// with a panic or a memory fault.
func check(path string) (err error) {
	if info, err := os.Stat(path); err != nil {
		return err
	} else if info.Size() == 0 {
		return errors.New("it is empty")
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a page cannot be read: %v", cause)
		}
	}()
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{ReadOnly: true, PreLoadFreelist: true, Timeout: lockWait})
	if err != nil {
		return err
	}
	defer db.Close()
	return db.View(checkBuckets)
}

func checkBuckets(tx *bbolt.Tx) error {
	if info, err := os.Stat(tx.DB().Path()); err == nil && info.Size() < tx.Size() {
		return errors.New("it is cut short")
	}
	about := tx.Bucket(aboutBucket)
	if about == nil {
		return errors.New("it does not hold Polyp's state")
	}
	if found := about.Get(versionKey); string(found) != version {
		return fmt.Errorf("it has %w, %q, and this build of Polyp reads %q", errOtherVersion, found, version)
	}
	for _, name := range [][]byte{headsBucket, piecesBucket} {
		bucket := tx.Bucket(name)
		if bucket == nil {
			return fmt.Errorf("it has lost its %s", name)
		}
		// Get goes by the branch pages, which ForEach does not compare with the keys.
		var sum uint64
		_ = bucket.ForEach(func(key, _ []byte) error {
			sum += hashOf(key, bucket.Get(key))
			return nil
		})
		if sum != bucket.Sequence() {
			return fmt.Errorf("the checksum of its %s does not match", name)
		}
	}
	return checkPages(tx)
}

// checkPages makes sure that every page is either in use or free. Otherwise a
// write could land on live data.
func checkPages(tx *bbolt.Tx) (first error) {
	// tx.Check believes a page's length, and would count to four billion.
	id, end, free := 2, int(tx.Size())/tx.DB().Info().PageSize, 0
	for ; id < end; id++ {
		page, err := tx.Page(id)
		if err != nil {
			return err
		}
		if page.Type == "free" {
			free++
		} else {
			id += page.OverflowCount
		}
	}
	if id != end || free != tx.DB().Stats().FreePageN {
		return errors.New("its pages do not add up")
	}
	for err := range tx.Check() {
		first = cmp.Or(first, err)
	}
	return first
}
