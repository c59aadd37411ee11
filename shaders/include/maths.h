#ifndef MATHS_H
#define MATHS_H

#define PI 3.14159265

// Point `index` of `count`, spread evenly over the unit disc.
float2 disc_point(int index, int count) {
    float golden_angle = 2.39996323;
    float angle = float(index) * golden_angle;
    return sqrt((float(index) + 0.5) / float(count)) * float2(cos(angle), sin(angle));
}

#endif
