#pragma once

#include "service/oci/image_maker.h"

namespace hutch::oci {

// Makes an image of a stranger's archive: an OCI image layout, the output of `docker save`, or a
// root file system's tar. Any of them may be compressed.
ImageRecord import_archive(ImageMaker& maker, const Source& archive);

}  // namespace hutch::oci
