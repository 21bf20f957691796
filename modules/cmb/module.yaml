name: cmb
version: "0.2.0"
purpose: Gaussian likelihood of the compressed CMB, or a BBN prior
interface: sniagp_cmb.py
attribution: [The sniagp developers]
rules: BSD 2-clause licence. The data keep their authors' terms; see sniagp/data/files/NOTICE.md
cite:
    - Camphuis et al. 2025, arXiv:2506.20707, for spa
    - Planck Collaboration 2018, arXiv:1807.06209, for planck_2018
    - Lemos and Lewis 2023, arXiv:2302.12911, for early_lcdm
    - Schoeneberg 2024, arXiv:2401.15054, for bbn
assumptions:
    - Standard physics before recombination
    - spa and planck_2018 come from Lambda-CDM fits, and omit the small response of lensing to dark energy
    - early_lcdm leaves out most of lensing, so evolving dark energy is 0.5 to 1.0 sigma less significant
    - A limit on the neutrino mass uses geometry alone
explanation: >
    Compares the acoustic angle and the physical densities with published ones, or with your own table. It
    needs distances with radiation = T, or camb.

params:
    dataset:
        meaning: spa (the default), planck_2018, early_lcdm, early_lcdm_desi, bbn, or custom for data_file
        type: str
        default:
    data_file:
        meaning: Columns quantity and mean, then a column error, or the covariance under the names of the quantities - any of theta_star, ombh2, omch2, ombch2, ommh2, R and l_A
        type: str
        default:
    check_fit:
        meaning: Refuse your own files if their values or errors look wrong
        type: bool
        default: true
    like_name:
        meaning: The name of the likelihood in the block
        type: str
        default: cmb
    allow_overlap:
        meaning: Accept data that another module of the pipeline seems to count too
        type: bool
        default: false

inputs:
    distances:
        thetastar:
            meaning: 100 times the angle of the sound horizon at last scattering
            type: real
            default:
        cmbshift:
            meaning: The shift parameter, for R
            type: real
            default:
    cosmological_parameters:
        ombh2:
            meaning: Baryon density times h^2
            type: real
            default:
        omch2:
            meaning: Cold dark matter density times h^2, for the built-in CMB datasets, omch2 and ombch2
            type: real
            default:
        ommh2:
            meaning: Matter density times h^2, with the massive neutrino, for ommh2 in your own table
            type: real
            default:

outputs:
    likelihoods:
        <like_name>_like:
            meaning: ln L = -(chi2 + log_det) / 2
            type: real
    data_vector:
        <like_name>_chi2:
            meaning: Chi-square
            type: real
        <like_name>_log_det:
            meaning: Log-determinant of the covariance
            type: real
        <like_name>_n:
            meaning: Rows used
            type: int
