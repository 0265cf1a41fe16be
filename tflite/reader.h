#pragma once

#include "tflite/model.h"

namespace tosakit::tflite {

// Whether the bytes carry a .tflite file's identifier.
bool is_tflite(const Buffer& bytes);

// The model shares the bytes. Every tensor and buffer position in it is in range, no dimension is negative,
// and each constant has enough data. Throws VerdictError if the file is damaged.
Model read_model(const Buffer& bytes);

}  // namespace tosakit::tflite
