#pragma once

#include "graph/declaration.h"

// The tables of supported types, for operators.cpp.
namespace tosakit::rows {

using enum DType;
using Rows = std::initializer_list<TypeRow>;

inline constexpr Support kInt{feature::kProInt};
inline constexpr Support kFp{feature::kProFp};
inline constexpr Support kEither{.one_of = feature::kProfiles};
inline constexpr Support kExtInt4{feature::kInt4};
inline constexpr Support kExtInt16{feature::kInt16};
inline constexpr Support kExtBf16{feature::kBf16};
inline constexpr Support kExtE4{feature::kFp8E4M3};
inline constexpr Support kExtE5{feature::kFp8E5M2};
inline constexpr Support kBf16AndE4{feature::kBf16 | feature::kFp8E4M3};
inline constexpr Support kBf16AndE5{feature::kBf16 | feature::kFp8E5M2};

inline constexpr TypeRow kBoolRow{kEither, {boolean}};
inline constexpr TypeRow kInt8Row{kInt, {int8}};
inline constexpr TypeRow kInt16Row{kInt, {int16}};
inline constexpr TypeRow kExtInt16Row{kExtInt16, {int16}};
inline constexpr TypeRow kInt32Row{kInt, {int32}};
inline constexpr TypeRow kE4Row{kExtE4, {fp8e4m3}};
inline constexpr TypeRow kE5Row{kExtE5, {fp8e5m2}};
inline constexpr TypeRow kFp16Row{kFp, {fp16}};
inline constexpr TypeRow kBf16Row{kExtBf16, {bf16}};
inline constexpr TypeRow kFp32Row{kFp, {fp32}};

inline constexpr Rows kUntyped = {{kEither}};
inline constexpr Rows kBool = {kBoolRow};
inline constexpr Rows kIntegers = {kInt8Row, kInt16Row, kInt32Row};
inline constexpr Rows kFloats = {kFp16Row, kBf16Row, kFp32Row};
inline constexpr Rows kInt32AndFloats = {kInt32Row, kFp16Row, kBf16Row, kFp32Row};
inline constexpr Rows kIntegersAndFloats = {kInt8Row, kInt16Row, kInt32Row, kFp16Row, kBf16Row, kFp32Row};
inline constexpr Rows kAddition = {{kEither, {int32}}, kFp16Row, kBf16Row, kFp32Row};
inline constexpr Rows kLogicalShift = {{kEither, {int8}}, {kEither, {int16}}, {kEither, {int32}}};
inline constexpr Rows kClamp = {kInt8Row, kExtInt16Row, kFp16Row, kBf16Row, kFp32Row};
inline constexpr Rows kMaxPool = {kInt8Row, kExtInt16Row, kE4Row, kE5Row, kFp16Row, kBf16Row, kFp32Row};
inline constexpr Rows kSelect = {kBoolRow, kInt8Row, kInt16Row, kInt32Row, kFp16Row, kBf16Row, kFp32Row};
inline constexpr Rows kFft = {{{feature::kFft}, {fp32}}};
inline constexpr Rows kControlFlow = {{{feature::kControlFlow}}};
inline constexpr Rows kLayout = {kBoolRow, kInt8Row, kInt16Row, kInt32Row, kE4Row,
                                 kE5Row,   kFp16Row, kBf16Row,  kFp32Row};
inline constexpr Rows kConcat = {kBoolRow, kInt8Row, kExtInt16Row, kInt32Row, kE4Row,
                                 kE5Row,   kFp16Row, kBf16Row,     kFp32Row};
inline constexpr Rows kDataNode = {kBoolRow,
                                   {kExtInt4, {int4}},
                                   {kEither, {int8}},
                                   {kEither, {int16}},
                                   {kEither, {int32}},
                                   {kExtInt16, {int48}},
                                   kE4Row,
                                   kE5Row,
                                   kFp16Row,
                                   kBf16Row,
                                   kFp32Row};

inline constexpr Rows kArgmax = {
    {kInt, {int8, int32}},      {kExtInt16, {int16, int32}}, {kExtE4, {fp8e4m3, int32}},
    {kExtE5, {fp8e5m2, int32}}, {kFp, {fp16, int32}},        {kExtBf16, {bf16, int32}},
    {kFp, {fp32, int32}},
};

inline constexpr Rows kAvgPool = {
    {kInt, {int8, int32}}, {kExtInt16, {int16, int32}}, {kExtE4, {fp8e4m3, fp16}}, {kExtE5, {fp8e5m2, fp16}},
    {kFp, {fp16, fp16}},   {kFp, {fp16, fp32}},         {kExtBf16, {bf16, fp32}},  {kFp, {fp32, fp32}},
};

inline constexpr Rows kConvolution = {
    {kInt, {int8, int8, int32, int32}},       {kExtInt4, {int8, int4, int32, int32}},
    {kExtInt16, {int16, int8, int48, int48}}, {kExtE4, {fp8e4m3, fp8e4m3, fp16, fp16}},
    {kExtE5, {fp8e5m2, fp8e5m2, fp16, fp16}}, {kFp, {fp16, fp16, fp16, fp16}},
    {kFp, {fp16, fp16, fp16, fp32}},          {kExtBf16, {bf16, bf16, bf16, fp32}},
    {kFp, {fp32, fp32, fp32, fp32}},
};

inline constexpr Rows kMatmul = {
    {kInt, {int8, int32}}, {kExtInt16, {int16, int48}}, {kExtE4, {fp8e4m3, fp16}}, {kExtE5, {fp8e5m2, fp16}},
    {kFp, {fp16, fp16}},   {kFp, {fp16, fp32}},         {kExtBf16, {bf16, fp32}},  {kFp, {fp32, fp32}},
};

inline constexpr Rows kMul = {
    {kInt, {int8, int32}}, {kInt, {int16, int32}},   {kEither, {int32, int32}},
    {kFp, {fp16, fp16}},   {kExtBf16, {bf16, bf16}}, {kFp, {fp32, fp32}},
};

inline constexpr Rows kTable = {{kInt, {int8, int8, int8}}, {kExtInt16, {int16, int16, int32}}};

inline constexpr Rows kNegate = {
    {kInt, {int8, int32}}, {kInt, {int16, int32}},   {kInt, {int32, int32}},
    {kFp, {fp16, fp16}},   {kExtBf16, {bf16, bf16}}, {kFp, {fp32, fp32}},
};

inline constexpr Rows kComparison = {
    {kInt, {int32, boolean}}, {kFp, {fp16, boolean}}, {kExtBf16, {bf16, boolean}}, {kFp, {fp32, boolean}}};

inline constexpr Rows kReduceSum = {
    {kInt, {int32, int32}}, {kFp, {fp16, fp16}}, {kExtBf16, {bf16, fp32}}, {kFp, {fp32, fp32}}};

inline constexpr Rows kIndexed = {
    {kInt, {int8, int32}},      {kInt, {int16, int32}}, {kInt, {int32, int32}},    {kExtE4, {fp8e4m3, int32}},
    {kExtE5, {fp8e5m2, int32}}, {kFp, {fp16, int32}},   {kExtBf16, {bf16, int32}}, {kFp, {fp32, int32}},
};

inline constexpr Rows kResize = {
    {kInt, {int8, int32, int16}},       {kInt, {int8, int8, int16}}, {kExtInt16, {int16, int48, int16}},
    {kExtInt16, {int16, int16, int16}}, {kFp, {fp16, fp16, fp16}},   {kExtBf16, {bf16, bf16, bf16}},
    {kFp, {fp32, fp32, fp32}},
};

inline constexpr Rows kCast = {
    {kInt, {boolean, int8}},       {kInt, {boolean, int16}},      {kInt, {boolean, int32}},
    {kInt, {int8, boolean}},       {kInt, {int8, int16}},         {kInt, {int8, int32}},
    {kFp, {int8, fp16}},           {kExtBf16, {int8, bf16}},      {kFp, {int8, fp32}},
    {kInt, {int16, boolean}},      {kInt, {int16, int8}},         {kInt, {int16, int32}},
    {kFp, {int16, fp16}},          {kExtBf16, {int16, bf16}},     {kFp, {int16, fp32}},
    {kInt, {int32, boolean}},      {kInt, {int32, int8}},         {kInt, {int32, int16}},
    {kFp, {int32, fp16}},          {kExtBf16, {int32, bf16}},     {kFp, {int32, fp32}},
    {kExtE4, {fp8e4m3, fp16}},     {kBf16AndE4, {fp8e4m3, bf16}}, {kExtE4, {fp8e4m3, fp32}},
    {kExtE5, {fp8e5m2, fp16}},     {kBf16AndE5, {fp8e5m2, bf16}}, {kExtE5, {fp8e5m2, fp32}},
    {kFp, {fp16, int8}},           {kFp, {fp16, int16}},          {kFp, {fp16, int32}},
    {kExtE4, {fp16, fp8e4m3}},     {kExtE5, {fp16, fp8e5m2}},     {kFp, {fp16, fp32}},
    {kExtBf16, {bf16, int8}},      {kExtBf16, {bf16, int16}},     {kExtBf16, {bf16, int32}},
    {kBf16AndE4, {bf16, fp8e4m3}}, {kBf16AndE5, {bf16, fp8e5m2}}, {kExtBf16, {bf16, fp32}},
    {kFp, {fp32, int8}},           {kFp, {fp32, int16}},          {kFp, {fp32, int32}},
    {kExtE4, {fp32, fp8e4m3}},     {kExtE5, {fp32, fp8e5m2}},     {kExtBf16, {fp32, bf16}},
    {kFp, {fp32, fp16}},
};

inline constexpr Rows kRescale = {
    {kInt, {int8, int8}},       {kInt, {int8, int16}},       {kInt, {int8, int32}},
    {kInt, {int16, int8}},      {kInt, {int16, int16}},      {kInt, {int16, int32}},
    {kInt, {int32, int8}},      {kInt, {int32, int16}},      {kInt, {int32, int32}},
    {kExtInt16, {int48, int8}}, {kExtInt16, {int48, int16}}, {kExtInt16, {int48, int32}},
};

inline constexpr Rows kVariable = {{{feature::kProInt | feature::kVariable}, {int8}},
                                   {{feature::kProFp | feature::kVariable}, {fp16}},
                                   {{feature::kProFp | feature::kVariable}, {fp32}}};

}  // namespace tosakit::rows
