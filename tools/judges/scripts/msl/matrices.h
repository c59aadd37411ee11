// Matrices, which are arrays of columns.
#pragma once
#include "vectors.h"

namespace metal {

// Returns a matrix of type M whose column `c` is the expression.
#define __COLUMNWISE(M, n, ...) \
    __BODY(M result; for (int c = 0; c < n; c++) result.columns[c] = __VA_ARGS__; return result)

template <class T, int C, int R = C> struct matrix {
    typedef vec<T, R> __column;
    typedef vec<T, C> __row;
    __column columns[C];

    matrix() = default;
    explicit matrix(T diagonal) : columns{} {
        for (int i = 0; i < C && i < R; i++) columns[i][i] = diagonal;
    }
    template <class U> explicit matrix(matrix<U, C, R> other) {
        for (int c = 0; c < C; c++) columns[c] = __column(other[c]);
    }
    template <class... A, __IF(sizeof...(A) == C && (... && (__width<T, A> == R)))>
    matrix(A... parts) : columns{parts...} {}
    template <class... A, __IF(sizeof...(A) == C * R && (... && __is_arithmetic(A))), class = void>
    matrix(A... numbers) {
        T all[] = {T(numbers)...};
        for (int i = 0; i < C * R; i++) columns[i / R][i % R] = all[i];
    }
    __column &operator[](int c) { return columns[c]; }
    const __column &operator[](int c) const { return columns[c]; }

    matrix operator-() const __COLUMNWISE(matrix, C, -columns[c])
    matrix operator+(matrix b) const __COLUMNWISE(matrix, C, columns[c] + b[c])
    matrix operator-(matrix b) const __COLUMNWISE(matrix, C, columns[c] - b[c])
    matrix operator*(T b) const __COLUMNWISE(matrix, C, columns[c] * b)
    matrix operator/(T b) const __COLUMNWISE(matrix, C, columns[c] / b)
    __column operator*(__row b) const {
        __column sum = columns[0] * b[0];
        for (int c = 1; c < C; c++) sum += columns[c] * b[c];
        return sum;
    }
    template <int K> matrix<T, K, R> operator*(matrix<T, K, C> b) const {
        matrix<T, K, R> product;
        for (int k = 0; k < K; k++) product[k] = *this * b[k];
        return product;
    }
    matrix &operator+=(matrix b) { return *this = *this + b; }
    matrix &operator-=(matrix b) { return *this = *this - b; }
    matrix &operator*=(T b) { return *this = *this * b; }
    matrix &operator/=(T b) { return *this = *this / b; }
    matrix &operator*=(matrix<T, C, C> b) { return *this = *this * b; }
    friend matrix operator*(T a, matrix b) __BODY(return b * a)
    friend __row operator*(__column a, matrix b) __LANEWISE(__row, C, dot(a, b[i]))
    friend __column &operator*=(__column &a, matrix b) __BODY(return a = a * b)
};

template <class T, int C, int R> matrix<T, R, C> transpose(matrix<T, C, R> m) {
    matrix<T, R, C> result;
    for (int i = 0; i < C * R; i++) result[i % R][i / R] = m[i / R][i % R];
    return result;
}

template <class T> T determinant(matrix<T, 2, 2> m) { return m[0][0] * m[1][1] - m[1][0] * m[0][1]; }
// This expands along the first row.
template <class T, int N, __IF(N > 2)> T determinant(matrix<T, N, N> m) {
    T sum = 0;
    for (int skipped = 0; skipped < N; skipped++) {
        matrix<T, N - 1, N - 1> minor;
        for (int c = 0; c < N - 1; c++)
            for (int r = 0; r < N - 1; r++) minor[c][r] = m[c + (c >= skipped)][r + 1];
        sum += (skipped % 2 ? -m[skipped][0] : m[skipped][0]) * determinant(minor);
    }
    return sum;
}

#define __MATRIX(T, c, r) \
    typedef matrix<T, c, r> T##c##x##r; static_assert(sizeof(T##c##x##r) == c * sizeof(T##r), "");
#define __MATRICES(V, T, c) __MATRIX(T, c, 2) __MATRIX(T, c, 3) __MATRIX(T, c, 4)
__EACH_VECTOR(__MATRICES, half) __EACH_VECTOR(__MATRICES, float)

}  // namespace metal
