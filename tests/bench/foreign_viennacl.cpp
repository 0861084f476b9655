// SIDE: solves Poisson's equation on a square by ViennaCL's conjugate gradients, and prints a digest.
#define VIENNACL_WITH_OPENCL
#include <cstdio>
#include <string_view>
#include <viennacl/compressed_matrix.hpp>
#include <viennacl/linalg/cg.hpp>

int main(int, char **argv)
{
    unsigned side = std::stoi(argv[1]), count = side * side;
    std::vector<std::map<unsigned, float>> rows(count);
    for (unsigned i = 0; i < count; i++) {
        rows[i][i] = 4;
        if (i % side)
            rows[i][i - 1] = rows[i - 1][i] = -1;
        if (i >= side)
            rows[i][i - side] = rows[i - side][i] = -1;
    }
    viennacl::compressed_matrix<float> matrix;
    viennacl::copy(rows, matrix);
    viennacl::vector<float> load = viennacl::scalar_vector<float>(count, 1);
    viennacl::vector<float> solution =
        viennacl::linalg::solve(matrix, load, viennacl::linalg::cg_tag(1e-9, 100));
    std::vector<float> answer(count);
    viennacl::copy(solution, answer);
    std::string_view bytes(reinterpret_cast<const char *>(answer.data()), count * sizeof(float));
    std::printf("%zx\n", std::hash<std::string_view>()(bytes));
}
