name: cmb
version: "0.2.0"
purpose: Gaussian likelihood of the compressed CMB, or a BBN prior
interface: sniagp_cmb.py
attribution: [The sniagp developers]
rules: BSD 2-clause licence. The data keep their authors' terms; see sniagp/data/files/NOTICE.md
cite:
    - Lemos and Lewis 2023, arXiv:2302.12911
    - Schoeneberg 2024, arXiv:2401.15054, for bbn
assumptions:
    - Standard physics before recombination
    - No CMB lensing, so evolving dark energy is 0.5 to 1.0 sigma less significant than with the full CMB
explanation: >
    Compares the acoustic angle and the physical densities with Planck's, or with your own table. It needs
    distances with radiation = T, or camb.

params:
    dataset:
        meaning: early_lcdm (the default), early_lcdm_desi, bbn, or custom for data_file
        type: str
        default:
    data_file:
        meaning: Columns quantity and mean, then the covariance under the names of the quantities - any of theta_star, ombh2, omch2, ombch2, ommh2, R and l_A
        type: str
        default:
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
            meaning: Cold dark matter density times h^2, for omch2 and ombch2
            type: real
            default:
        ommh2:
            meaning: Matter density times h^2, with the massive neutrino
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
