package record

// LabelForeign starts the name of a label for an executable of another platform that an image ships on purpose.
// The file's path follows, and the value is the file's code. Each file has its own label, so that an image
// keeps its base's labels as it keeps those files.
const LabelForeign = "build.viaduct.foreign:"
