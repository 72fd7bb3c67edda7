/* Makes and frees an image of 4 KiB, 8 KiB, 16 KiB and 32 KiB, each in another way. */
#include "setup.h"

int main(void) {
    cl_context context = first_target().context;
    cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 64, .image_height = 16};
    CHECK(clReleaseMemObject(clCreateImage(context, 0, &format, &shape, NULL, NULL)));
    shape.image_height = 32;
    CHECK(clReleaseMemObject(clCreateImageWithProperties(context, NULL, 0, &format, &shape, NULL, NULL)));
    CHECK(clReleaseMemObject(clCreateImage2D(context, 0, &format, 64, 64, 0, NULL, NULL)));
    CHECK(clReleaseMemObject(clCreateImage3D(context, 0, &format, 64, 64, 2, 0, 0, NULL, NULL)));
}
