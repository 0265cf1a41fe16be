#pragma once

#include "core/file.h"
#include "tflite/model.h"

namespace tosakit::tflite {

// Whether a file claims to be a .tflite, by its identifier or by its name.
bool is_tflite(const Path& path, const Buffer& bytes);

// The model shares the bytes. Every tensor and buffer position in it is in range, no dimension is negative,
// and each constant has enough data. Throws VerdictError if the file is damaged.
Model read_model(const Buffer& bytes);

}  // namespace tosakit::tflite
