package record

// LabelForeign, followed by a file's path, names a label of an image that ships another platform's executable on
// purpose. The label's value is the file's code. With one label a file, an image inherits its base's labels as it
// inherits those files.
const LabelForeign = "build.viaduct.foreign:"
